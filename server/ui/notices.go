package ui

// noticeParameter selects the notice that a page shows after an action. It holds a code and never text, so that a link
// cannot make the server show arbitrary text.
const noticeParameter = "notice"

type notice struct{ Tone, Text string }

func noticeOf(code string) notice {
	return map[string]notice{
		"created":   {"good", "The branch is ready. No file was copied."},
		"kept":      {"good", "The branch is kept: it will not be archived."},
		"released":  {"good", "The branch is no longer kept: it will be archived once it is idle."},
		"archived":  {"good", "The branch is archived. It is read-only until it is restored."},
		"revived":   {"good", "The branch is restored, and takes writes again."},
		"deleted":   {"good", "The branch is deleted. That frees no storage by itself: garbage collection does, later."},
		"merged":    {"good", "Merged. This is the new commit."},
		"forwarded": {"good", "The branch is up to date. This is the new commit."},
		"restored":  {"good", "The table is restored. This is the new commit; the earlier ones are all still there."},
		"unchanged": {"good", "There was nothing to change."},

		"merged-as-shown": {
			"warn",
			"Merged exactly what you reviewed. The source has been written to since, and those newer commits are not in " +
				"this merge.",
		},
		"target-moved": {
			"warn",
			"The branch was written to while you were looking, so nothing was changed. This page is now up to date: have " +
				"another look, and go ahead if it is still right.",
		},
		"source-moved": {
			"warn",
			"The source was written to while you were looking, and deleting it would have lost that. Nothing was changed, and " +
				"this page is now up to date.",
		},
		"session-ended": {"warn", "Your session had ended, so nothing was changed. Sign in, and try again."},
		"signed-out":    {"good", "You are signed out."},
	}[code]
}
