package store

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec"
)

const commitFormat = 1

// commitBody is what a commit's hash covers, stored as JSON so that any SQL
// shell can read it. The stored bytes are hashed, and are never written again.
type commitBody struct {
	Format     int               `json:"format"`
	Parents    []string          `json:"parents,omitempty"`
	Tree       string            `json:"tree"`
	Author     signature         `json:"author"`
	Committer  signature         `json:"committer"`
	Message    string            `json:"message"`
	Properties map[string]string `json:"properties,omitempty"`
}

type signature struct {
	Name   string `json:"name"`
	Email  string `json:"email,omitempty"`
	Micros int64  `json:"at"`
}

func (s signature) split() (spec.Person, time.Time) {
	return spec.Person{Name: s.Name, Email: s.Email}, time.UnixMicro(s.Micros).UTC()
}

func (c *Commit) encode() ([]byte, error) {
	body := commitBody{
		Format:     commitFormat,
		Tree:       hex.EncodeToString(c.Tree.Hash[:]),
		Author:     signature{c.Author.Name, c.Author.Email, c.AuthorDate.UnixMicro()},
		Committer:  signature{c.Committer.Name, c.Committer.Email, c.CommitDate.UnixMicro()},
		Message:    c.Message,
		Properties: c.Properties,
	}
	for _, parent := range c.Parents {
		body.Parents = append(body.Parents, parent.String())
	}
	return json.Marshal(body)
}

func (c *Commit) decode(data []byte) error {
	var body commitBody
	if err := json.Unmarshal(data, &body); err != nil {
		return err
	}
	if body.Format != commitFormat {
		return fmt.Errorf("format %d is from a newer Icefork", body.Format)
	}
	c.Author, c.AuthorDate = body.Author.split()
	c.Committer, c.CommitDate = body.Committer.split()
	c.Message, c.Properties = body.Message, body.Properties
	err := decodeHash(c.Tree.Hash[:], body.Tree)
	for i, parent := range body.Parents {
		c.Parents = append(c.Parents, ref.Hash{})
		err = errors.Join(err, decodeHash(c.Parents[i][:], parent))
	}
	return err
}

func decodeHash(into []byte, text string) error {
	if len(text) != hex.EncodedLen(len(into)) {
		return fmt.Errorf("%q is not a hash", text)
	}
	_, err := hex.Decode(into, []byte(text))
	return err
}
