package auth

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestNoSecretIsStored(t *testing.T) {
	r := openReplica(t, Config{})
	secret, _ := r.add("ada")
	stored, err := r.lake.Store().Directory(t.Context())
	require.NoError(t, err)
	p := stored.Principals[0]
	require.NotContains(t, stored.SigningKey+p.SecretID+string(p.SecretHash)+string(p.Roles), secret[:16])
	shown, err := r.Principal(laketest.Context(t), "ada")
	require.NoError(t, err)
	require.Empty(t, shown.Secret)
}

func TestTheLastAdministratorStays(t *testing.T) {
	one, ctx := openReplica(t, Config{}), laketest.Context(t)
	_, err := one.SetRole(ctx, "boss", spec.SetRoleRequest{Grants: []spec.Grant{{Privilege: spec.PrivilegeAdmin}}})
	require.NoError(t, err)
	names, replicas := []string{"ada", "bob"}, []replica{one, one.another()}
	for _, name := range names {
		one.add(name, "boss")
	}

	failures := laketest.Together(2, func(i int) error { return replicas[i].DeletePrincipal(ctx, names[i]) })
	require.NotEqual(t, failures[0] == nil, failures[1] == nil, failures)
	left, err := one.Principals(ctx, spec.Page{})
	require.NoError(t, err)
	require.Len(t, left.Principals, 1)

	_, err = one.UpdatePrincipal(ctx, left.Principals[0].Name, spec.UpdatePrincipalRequest{RemoveRoles: []string{"boss"}})
	require.ErrorContains(t, err, "no principal would be left")
	_, err = one.SetRole(ctx, "boss", spec.SetRoleRequest{Grants: []spec.Grant{}})
	require.ErrorContains(t, err, "no principal would be left")
	require.ErrorContains(t, one.DeleteRole(ctx, "boss"), "has the role boss")
}

func TestANameCannotPassForAnother(t *testing.T) {
	r := openReplica(t, Config{})
	for _, name := range []string{
		"", "Ada", "ada.lovelace", "ada*", "ada:x", "ada\n", "oidc/ada", "oidc", "run", "anonymous", "icefork",
		strings.Repeat("a", 65),
	} {
		_, err := r.CreatePrincipal(laketest.Context(t), spec.CreatePrincipalRequest{Name: name})
		require.ErrorIs(t, err, fault.BadRequest, "%q", name)
	}
}

func TestBootstrapActsOnceAndMakeAdminAlways(t *testing.T) {
	one, ctx := openReplica(t, Config{}), laketest.Context(t)
	secret := strings.Repeat("s", 32)
	first, err := ParseCredential("root:" + secret)
	require.NoError(t, err)
	replicas := []replica{one, one.another(), one.another()}
	require.Equal(t, make([]error, 3), laketest.Together(3, func(i int) error {
		return replicas[i].Bootstrap(ctx, first)
	}))
	session, err := one.SignIn(ctx, "root", secret)
	require.NoError(t, err)
	require.Equal(t, []string{"admin"}, replicas[2].holderOf(session.Token).Roles)
	_, bystander := one.add("ada")

	recovered, err := MakeAdmin(ctx, one.lake.Store(), "root", false, one.now())
	require.NoError(t, err)
	require.NoError(t, one.Bootstrap(ctx, first))
	_, err = one.SignIn(ctx, "root", secret)
	require.ErrorIs(t, err, fault.NotAuthorized)
	_, err = one.SignIn(ctx, "root", recovered.Secret)
	require.NoError(t, err)
	require.Equal(t, "ada", one.holderOf(bystander).Name)

	_, err = MakeAdmin(ctx, one.lake.Store(), "root", true, one.now())
	require.NoError(t, err)
	one.pass(MaxStaleness)
	one.refuses(bystander, "not one that this lake issued")
}

func TestAChosenSecretIsLongAndNeverQuoted(t *testing.T) {
	long := strings.Repeat("hush", 8)
	for _, text := range []string{long, "root:hush", "root:" + long + "+", long + "X:" + long[:31]} {
		_, err := ParseCredential(text)
		require.Error(t, err)
		require.NotContains(t, err.Error(), "hush")
	}
}
