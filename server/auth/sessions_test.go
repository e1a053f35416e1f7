package auth

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

func TestASessionCannotBeExchangedAndEndsOnEveryReplica(t *testing.T) {
	one, ctx := openReplica(t, Config{}), t.Context()
	two := one.another()
	secret, bearer := one.add("ada")
	session, err := one.StartSession(ctx, "ada", secret)
	require.NoError(t, err)
	_, err = two.IdentifySession(ctx, session.Token)
	require.NoError(t, err)
	require.Contains(t, two.post("", exchangeOf(session.Token), "").Description, "no bearer token")

	require.NoError(t, one.EndSession(ctx, session.Token))
	require.NoError(t, one.EndSession(ctx, session.Token))
	later, err := one.StartSession(ctx, "ada", secret)
	require.NoError(t, err)
	require.NoError(t, one.EndSession(ctx, later.Token))
	for _, token := range []string{session.Token, later.Token, bearer} {
		_, err = two.IdentifySession(ctx, token)
		require.ErrorIs(t, err, fault.NotAuthorized)
	}
	require.Equal(t, "ada", two.holderOf(bearer).Name)
}
