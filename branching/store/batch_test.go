package store

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store/storetest"
)

func putCheck(name string) func(*Tx) error {
	return func(tx *Tx) error { return tx.PutCheck(Check{CommitID: 1, Name: name, Status: "passed"}) }
}

func (s testStore) checkNames() (names []string) {
	checks, err := s.Checks(s.t.Context(), 1)
	require.NoError(s.t, err)
	for _, c := range checks {
		names = append(names, c.Name)
	}
	return names
}

// refusingTriggers makes the database refuse the checks named abort and rollback.
func refusingTriggers() string {
	if storetest.Postgres() == "" {
		return `CREATE TRIGGER a BEFORE INSERT ON checks WHEN new.name = 'abort' BEGIN SELECT RAISE(ABORT, 'aborted'); END;
			CREATE TRIGGER b BEFORE INSERT ON checks WHEN new.name = 'rollback'
			BEGIN SELECT RAISE(ROLLBACK, 'rolled back'); END`
	}
	return `CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''%'', TG_ARGV[0]; END';
		CREATE TRIGGER a BEFORE INSERT ON checks FOR EACH ROW WHEN (new.name = 'abort') EXECUTE FUNCTION refuse('aborted');
		CREATE TRIGGER b BEFORE INSERT ON checks FOR EACH ROW WHEN (new.name = 'rollback')
		EXECUTE FUNCTION refuse('rolled back')`
}

func TestARefusedWriteRollsBackOnlyItsOwnRows(t *testing.T) {
	for want, spoil := range map[string]func(*Tx) error{
		"refused":     func(*Tx) error { return errors.New("refused") },
		"met a bug":   func(*Tx) error { panic("bug") },
		"aborted":     putCheck("abort"),
		"rolled back": putCheck("rollback"),
	} {
		s := newStore(t)
		s.sql(refusingTriggers())
		var seen []Check
		errs := s.inOneBatch(
			putCheck("before"),
			// This write reserves the store's first ids, behind its savepoint.
			then(then(putCheck("lost"), put("lost", "a")), spoil),
			then(put("after", "b"), func(tx *Tx) (err error) {
				seen, err = tx.Checks(context.Background(), 1)
				return errors.Join(err, putCheck("after")(tx))
			}))
		require.NoError(t, errors.Join(errs[0], errs[2]))
		require.ErrorContains(t, errs[1], want)
		require.Len(t, seen, 1)

		s = s.reopen()
		require.ElementsMatch(t, []string{"before", "after"}, s.checkNames())
		s.write(put("later", "c"))
		s.requireKeys("lost")
		s.requireKeys("after", "b")
		s.requireKeys("later", "c")
	}
}

func TestARefIsFoundByItsIDAsItsBatchLeftIt(t *testing.T) {
	s := newStore(t)
	s.write(put("a", "key"))
	stored, err := s.Ref(t.Context(), "a")
	require.NoError(t, err)
	var names []string
	look := func(tx *Tx) error {
		r, err := tx.RefByID(t.Context(), stored.ID)
		name := ""
		if r != nil {
			name = string(r.Name)
		}
		names = append(names, name)
		return err
	}
	errs := s.inOneBatch(look, then(move("a", "b"), look), put("a", "other"), look, then(move("b", ""), look), look)
	require.NoError(t, errors.Join(errs...))
	require.Equal(t, []string{"a", "b", "b", "", ""}, names)
}
