package auth

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestATokenWorksOnEveryReplicaUntilItExpires(t *testing.T) {
	one := openReplica(t, Config{TokenLifetime: time.Minute})
	two := one.another()
	_, token := one.add("ada", spec.RoleReader)

	require.Equal(t, spec.Identity{
		Name: "ada", Roles: []string{"reader"}, Grants: []spec.Grant{{Privilege: "read"}},
	}, two.holderOf(token))
	one.pass(time.Minute - time.Nanosecond)
	require.Equal(t, "ada", two.holderOf(token).Name)
	one.pass(time.Nanosecond)
	one.refuses(token, "expired")
	two.refuses(token, "expired")
}

func TestOnlyTheLakesOwnSignatureCounts(t *testing.T) {
	r := openReplica(t, Config{})
	_, token := r.add("ada", spec.RoleAdmin)
	var content claims
	_, _, err := jwt.NewParser().ParseUnverified(token, &content)
	require.NoError(t, err)
	signed := func(method jwt.SigningMethod, key any) string {
		text, err := jwt.NewWithClaims(method, content).SignedString(key)
		require.NoError(t, err)
		return text
	}
	_, ofAnotherLake := openReplica(t, Config{}).add("ada", spec.RoleAdmin)

	for _, bad := range []string{
		"", "ada", token[:len(token)-1], token + "=", ofAnotherLake,
		signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType), signed(jwt.SigningMethodHS256, []byte{}),
		signed(jwt.SigningMethodHS512, r.directory.Load().key),
	} {
		r.refuses(bad, "not one that this lake issued")
	}
	r.refuses(strings.Repeat("x", maxTokenBytes+1), "32 KiB")
}

func TestAChangeHoldsAtOnceHereAndSoonOnOtherReplicas(t *testing.T) {
	one, ctx := openReplica(t, Config{}), laketest.Context(t)
	two := one.another()
	secret, token := one.add("ada", spec.RoleWriter)
	_, leaving := one.add("bob", spec.RoleWriter)
	two.holderOf(token)
	two.holderOf(leaving)

	_, err := one.UpdatePrincipal(ctx, "ada", spec.UpdatePrincipalRequest{
		AddRoles: []string{"reader"}, RemoveRoles: []string{"writer"},
	})
	require.NoError(t, err)
	require.NoError(t, one.DeletePrincipal(ctx, "bob"))
	one.add("bob", spec.RoleAdmin)
	for _, r := range []replica{one, two} {
		require.Equal(t, []string{"reader"}, r.holderOf(token).Roles)
		r.refuses(leaving, "revoked")
		r.pass(MaxStaleness)
	}

	rotated, err := one.RotateSecret(ctx, "ada")
	require.NoError(t, err)
	_, err = two.SignIn(ctx, "ada", secret)
	require.ErrorIs(t, err, fault.NotAuthorized)
	two.refuses(token, "revoked")
	_, err = two.SignIn(ctx, "ada", rotated.Secret)
	require.NoError(t, err)
}

func TestClientCredentialsComeInTheFormOrTheHeader(t *testing.T) {
	r := openReplica(t, Config{})
	secret, _ := r.add("ada")
	const grant = "grant_type=client_credentials&scope=PRINCIPAL_ROLE:ALL"
	for _, answer := range []tokenAnswer{
		r.post("", grant+"&client_id=ada&client_secret="+secret, ""), r.post("", grant, "ada:"+secret),
	} {
		require.Equal(t, 3600, answer.Seconds)
		require.Equal(t, "ada", r.holderOf(answer.Token).Name)
	}

	wrongSecret := r.post("", grant, "ada:wrong")
	require.Equal(t, tokenAnswer{
		oauthError: oauthError{invalidClient, "the name or the secret is wrong"}, status: 401,
	}, wrongSecret)
	require.Equal(t, wrongSecret, r.post("", grant, "nobody:"+secret))
	for code, answers := range map[string][]tokenAnswer{
		invalidClient: {r.post("", grant, ""), r.post("", grant+"&client_secret="+secret, "")},
		unsupportedGrantType: {
			r.post("", "grant_type=password", "ada:"+secret), replica{t: t}.post("", grant, "ada:"+secret),
		},
		invalidRequest: {
			r.post("?client_secret="+secret, grant, "ada:"+secret), r.post("", `{"client_secret": "`+secret+`"}`, ""),
			r.post("", grant+"&x=%"+secret+"%", ""),
			r.post("", grant+strings.Repeat("x", maxFormBytes), "ada:"+secret), r.post("", exchangeOf(""), "ada:"+secret),
		},
	} {
		for _, answer := range answers {
			require.Equal(t, code, answer.Code, answer.Description)
			require.Empty(t, answer.Token)
			require.NotContains(t, answer.Description, secret)
		}
	}
}

func TestAnExchangeRenewsATokenForItsOwnSubjectOnly(t *testing.T) {
	r := openReplica(t, Config{})
	secret, token := r.add("ada", spec.RoleReader)
	adminSecret, adminToken := r.add("root", spec.RoleAdmin)

	r.pass(50 * time.Minute)
	renewed := r.post("", exchangeOf(token), "")
	require.Equal(t, 3600, renewed.Seconds)
	r.pass(50 * time.Minute)
	require.Equal(t, "ada", r.holderOf(renewed.Token).Name)

	// Renewing an expired token needs its own principal's secret.
	require.Equal(t, "ada", r.holderOf(r.post("", exchangeOf(token), "ada:"+secret).Token).Name)
	require.Equal(t, invalidGrant, r.post("", exchangeOf(token), "").Code)
	require.Equal(t, invalidClient, r.post("", exchangeOf(token), "ada:wrong").Code)
	require.Equal(t, invalidGrant, r.post("", exchangeOf(adminToken), "ada:"+secret).Code)

	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, jwt.MapClaims{"sub": "ada"}).
		SignedString(jwt.UnsafeAllowNoneSignatureType)
	require.NoError(t, err)
	require.Contains(t, r.post("", exchangeOf(unsigned), "root:"+adminSecret).Description,
		"no client can act for another user")

	_, err = r.RotateSecret(laketest.Context(t), "ada")
	require.NoError(t, err)
	require.Contains(t, r.post("", exchangeOf(renewed.Token), "").Description, "revoked")
}

func FuzzIdentify(f *testing.F) {
	r := openReplica(f, Config{})
	_, token := r.add("ada", spec.RoleAdmin)
	for _, seed := range []string{token, token[:len(token)-2], "eyJhbGciOiJub25lIn0.eyJpc3MiOiJpY2Vmb3JrIn0.", "..", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ctx, err := r.Identify(t.Context(), text)
		require.Equal(t, text == token, err == nil)
		require.Equal(t, text == token, access.Of(ctx).IsAdmin())
		if err != nil {
			require.ErrorIs(t, err, fault.NotAuthorized)
		}
	})
}

func FuzzTokenRequest(f *testing.F) {
	const secret = "0123456789abcdef0123456789abcdef"
	r := openReplica(f, Config{})
	require.NoError(f, r.Bootstrap(laketest.Context(f), Credential{"ada", secret}))
	session, err := r.SignIn(f.Context(), "ada", secret)
	require.NoError(f, err)
	f.Add("grant_type=client_credentials&client_id=ada&client_secret="+secret, "")
	f.Add("grant_type=client_credentials", "ada:"+secret)
	f.Add(exchangeOf(session.Token), "")
	f.Add(exchangeOf(session.Token)+"&actor_token=%;", "ada:"+secret)
	f.Fuzz(func(t *testing.T, form, credential string) {
		r := r
		r.t = t
		answer := r.post("", form, credential)
		if answer.status != 200 {
			require.Contains(t, []int{400, 401}, answer.status)
			require.Empty(t, answer.Token)
			require.NotContains(t, answer.Description, secret)
			return
		}
		fields, err := url.ParseQuery(form)
		require.NoError(t, err)
		require.True(t, credential == "ada:"+secret || fields.Get("client_secret") == secret ||
			fields.Get("subject_token") == session.Token)
		require.Equal(t, "ada", r.holderOf(answer.Token).Name)
	})
}
