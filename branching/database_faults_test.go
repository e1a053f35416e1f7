package branching_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestARefusalThatCannotBeRecordedIsNotFinal(t *testing.T) {
	l := salesLake(t)
	keyed := l.As(branching.Caller{IdempotencyKey: "k", RequestHash: []byte{1}})
	l.Exec(t, "CREATE TRIGGER fail BEFORE INSERT ON receipts BEGIN SELECT RAISE(ABORT, 'no room'); END")
	l.Refused(keyed.TryCreateNamespace("main", "sales"), fault.Unavailable, "same idempotency key")

	l.Exec(t, "DROP TRIGGER fail")
	l.Refused(keyed.TryCreateNamespace("main", "sales"), fault.AlreadyExists, "sales")
}

// loseHead takes a branch's last commit and the last reservation of ids out of the database, as a failover may.
func (l *lake) loseHead(t *testing.T, branch string) {
	l.Exec(t, `UPDATE refs SET head_id = (SELECT parent_id FROM commits WHERE id = head_id) WHERE name = '`+branch+`';
		DELETE FROM commits WHERE id = (SELECT MAX(id) FROM commits);
		UPDATE id_counter SET next_id = (SELECT MAX(id) + 1 FROM nodes)`)
}

func TestNoWriteLandsOnACommitThatTheDatabaseHasLost(t *testing.T) {
	l := salesLake(t)
	l.NewCommit("dev", "lost")
	_, err := l.overtaken("dev", func() { l.loseHead(t, "dev") }, "late")
	l.Refused(err, fault.Unavailable, "has lost the commit")
	require.Equal(t, []string{"sales", "sales.orders"}, l.names("dev"))
}

func TestNoMergeBringsACommitThatTheDatabaseHasLost(t *testing.T) {
	l := salesLake(t)
	before := l.HeadCommit("main")
	l.NewCommit("dev", "lost")
	_, err := l.MergeWith(l.Ctx, "main", spec.MergeRequest{Source: "dev"}, whilePrepared(func() { l.loseHead(t, "dev") }))
	l.Refused(err, fault.Unavailable, "has lost the commit")
	require.Equal(t, before, l.HeadCommit("main"))
}
