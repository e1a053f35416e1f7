//go:build conformance && unix

package robustness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/icefork/icefork/spec"
)

const (
	clientCount = 16
	namespace   = "load"
	// fleeting is the table whose snapshots expire within seconds.
	fleeting = "c"
)

func tableNames() []string { return []string{"a", "b", fleeting} }

// user is one client. Its errors are those that end the run: what the replicas answer goes into the history.
type user struct {
	*suite
	number int
	habit  habit
	random *rand.Rand
	http   *http.Client
}

func (s *suite) newUser(number int) *user {
	// One in four hangs up on a slow replica, so that its repeat races with the first attempt.
	timeout := longTimeout
	if number%4 == 3 {
		timeout = 2 * time.Second
	}
	return &user{
		suite: s, number: number, habit: habit(number) % habitCount, random: s.newRandom(),
		http: &http.Client{Transport: &http.Transport{}, Timeout: timeout},
	}
}

// work acts until stop ends. Users wake on a common beat, so that they race even at a slow pace.
func (u *user) work(ctx, stop context.Context, r *round) error {
	for sleep(stop, time.Duration(1+u.random.IntN(3))*u.beat-u.log.now()%u.beat) {
		if err := u.act(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (u *user) act(ctx context.Context, r *round) (err error) {
	branch, side, tables := r.pickBranch(u.random), r.pickSide(u.random), tableNames()
	u.random.Shuffle(len(tables), func(i, j int) { tables[i], tables[j] = tables[j], tables[i] })
	switch roll := u.random.IntN(100); {
	case roll < 30:
		return u.appendTo(ctx, branch, tables[:1])
	case roll < 45:
		return u.appendTo(ctx, branch, tables[:2+u.random.IntN(2)])
	case roll < 55:
		return u.merge(ctx, side, r.trunk, "")
	case roll < 63:
		var head string
		if head, err = u.list(ctx, r.trunk); head != "" {
			return u.merge(ctx, side, r.trunk, head)
		}
	case roll < 66:
		if side, err = u.createBranch(ctx, r.trunk); side != "" {
			r.addSide(side)
		}
	case roll < 90:
		_, err = u.list(ctx, branch)
	default:
		_, err = u.load(ctx, branch, tables[0])
	}
	return err
}

func (u *user) begin(kind, branch string) *operation {
	return &operation{ID: u.log.lastID.Add(1), Client: u.number, Kind: kind, Branch: branch}
}

func tablePath(branch, name string) string {
	return fmt.Sprintf("/v1/namespaces/%s@%s/tables/%s", namespace, branch, name)
}

// load returns nil if it got no table.
func (u *user) load(ctx context.Context, branch, name string) (*table, error) {
	o := u.begin(opLoad, branch)
	var answer struct{ Metadata metadata }
	if ok, err := u.perform(ctx, o, tablePath(branch, name), nil, false, &answer); !ok || err != nil {
		return nil, err
	}
	loaded, err := u.files.open(ctx, answer.Metadata)
	if err != nil {
		return nil, err
	}
	o.Saw = rows{name: loaded.rows}
	return &loaded, nil
}

// list reads all tables of a branch at once, and returns its head if it got an answer.
func (u *user) list(ctx context.Context, branch string) (string, error) {
	o := u.begin(opList, branch)
	var answer spec.EntryList
	if ok, err := u.perform(ctx, o, "/v1/entries?ref="+branch, nil, false, &answer); !ok || err != nil {
		return "", err
	}
	if len(answer.Entries) != len(tableNames()) {
		return "", fmt.Errorf("%s found %d tables", o, len(answer.Entries))
	}
	o.Hash, o.Saw = answer.Hash, rows{}
	for _, entry := range answer.Entries {
		o.Saw[entry.Identifier.Name] = entry.Rows
	}
	return o.Hash, nil
}

// appendTo adds a file to each table, in a transaction if they are several.
func (u *user) appendTo(ctx context.Context, branch string, names []string) error {
	o := u.begin(opAppend, branch)
	o.Saw, o.Adds = rows{}, rows{}
	var changes []object
	for _, name := range names {
		loaded, err := u.load(ctx, branch, name)
		if loaded == nil {
			return err
		}
		o.Saw[name], o.Adds[name] = loaded.rows, 1+u.random.Int64N(1<<40)
		change, err := u.files.prepareAppend(ctx, *loaded, o.Adds[name])
		if err != nil {
			return err
		}
		change["identifier"] = spec.Identifier{Namespace: spec.Namespace{namespace + "@" + branch}, Name: name}
		changes = append(changes, change)
	}
	path, body := tablePath(branch, names[0]), changes[0]
	if len(names) > 1 {
		o.Kind, path, body = opTransaction, "/v1/transactions/commit", object{"table-changes": changes}
	}
	// Without a key, a repeat is known by its snapshot, and so only until that expires.
	repeat := u.habit == repeatsWithKey || u.habit == repeatsWithoutKey && !slices.Contains(names, fleeting)
	_, err := u.perform(ctx, o, path, body, repeat, nil)
	return err
}

// merge counts a repeat without a key as a merge of its own, since the source may have more to bring by then.
func (u *user) merge(ctx context.Context, source, target, expectedHash string) error {
	request := spec.MergeRequest{Source: source, CommitOptions: spec.CommitOptions{ExpectedHash: expectedHash}}
	for range replicaCount {
		o := u.begin(opMerge, target)
		o.Source, o.ExpectedHash = source, expectedHash
		var answer spec.Outcome
		_, err := u.perform(ctx, o, "/v1/branches/"+target+"/merge", request, u.habit == repeatsWithKey, &answer)
		o.Hash = answer.Hash
		if err != nil || o.last().final() || u.habit != repeatsWithoutKey {
			return err
		}
	}
	return nil
}

// createBranch returns the new branch's name, if it is known to exist.
func (u *user) createBranch(ctx context.Context, from string) (string, error) {
	o := u.begin(opCreate, "")
	o.Branch, o.Source = fmt.Sprint(branchPrefix, o.ID), from
	request := spec.CreateBranchRequest{Name: o.Branch, From: from, IfNotExists: u.habit == repeatsWithoutKey}
	var answer spec.Branch
	if ok, err := u.perform(ctx, o, "/v1/branches", request, u.habit != givesUp, &answer); !ok || err != nil {
		return "", err
	}
	o.Hash = answer.Hash
	return o.Branch, nil
}
