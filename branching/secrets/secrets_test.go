package secrets

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHide(t *testing.T) {
	known := InEnvironment([]string{
		"ICEFORK_CREDENTIAL=etl:0123456789", "AWS_SECRET_ACCESS_KEY='wJalrXUtnFEMI'", "USE_TOKEN=true", "HOME=/home/someone",
	})
	for text, want := range map[string]string{
		"as etl:0123456789, or 0123456789":           "as ***, or ***",
		"bad key wJalrXUtnFEMI":                      "bad key ***",
		"postgres://ada:p@ss@db:5432/lake":           "postgres://ada:***@db:5432/lake",
		"Authorization: Bearer abcdefgh.ijklmnop.qr": "Authorization: Bearer ***",
		"jdbc:x?user=a&password=b;c&ssl=1":           "jdbc:x?user=a&password=***&ssl=1",
		`{'client_secret': 'two words', 'a': 1}`:     `{'client_secret': ***, 'a': 1}`,
		"load --api-key abc --day 3":                 "load --api-key *** --day 3",
		"https://a/b?sv=1&sig=abc":                   "https://a/b?sv=1&sig=***",
	} {
		require.Equal(t, want, known.Hide(text))
		require.Equal(t, want, known.Hide(want), "the server hides again what a client has hidden")
	}
	for _, text := range []string{
		"true in /home/someone", "unexpected token: )", "http://db:5432/a@b", "--key=id max_tokens=5", `token="$TOKEN"`,
	} {
		require.Equal(t, text, known.Hide(text))
	}
}

func TestHideInCommand(t *testing.T) {
	require.Equal(t,
		[]string{"load", "--db-password", "***", "--no-password", "--day", "3", "a.token=***"},
		Known{}.HideInCommand([]string{"load", "--db-password", "two words", "--no-password", "--day", "3", "a.token=b"}))
}
