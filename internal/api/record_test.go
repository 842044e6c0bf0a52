package api

import (
	_ "embed"
	"strings"
	"testing"
)

// These are records of format 1. Later versions must go on reading them.
var (
	//go:embed testdata/format-1.json
	golden string
	//go:embed testdata/format-1-results.json
	goldenWithResults string
	//go:embed testdata/format-1-actions.json
	goldenWithActions string
)

func TestFormat(t *testing.T) {
	for _, text := range []string{golden, goldenWithResults, goldenWithActions} {
		if r, err := ParseRecord(text); err != nil || r.String() != strings.TrimSpace(text) {
			t.Errorf("got %v, %v", r, err)
		}
	}
}

func TestWhatIsNoRecord(t *testing.T) {
	with := func(fields string) string { return `{"v":1,"key":"k","sources":[],` + fields + `}` }
	for text, want := range map[string]string{
		"":                               "damaged",
		"{":                              "damaged",
		"null":                           "format 0",
		`{"v":2,"sources":[]}`:           "format 2",
		`{"v":1,"key":"k","sources":{}}`: "damaged",
		`{"v":1,"key":"k"}`:              "lacks",
		`{"v":1,"sources":[]}`:           "lacks",
		with(`"dueFor":["secret/a <!channel> b"]`):                     "cause",
		with(`"haltedBy":"deployment/a; rm"`):                          "cause",
		with(`"rollout":{"for":["` + strings.Repeat("a", 400) + `"]}`): "cause",
		with(`"dueFor":[` + strings.Repeat(`"",`, maxValues) + `""]`):  "longer",
	} {
		if _, err := ParseRecord(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(golden)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ParseRecord(text)
		if err != nil {
			return
		}
		if again, err := ParseRecord(r.String()); err != nil || again.String() != r.String() {
			t.Errorf("%s came back as %v, %v", r, again, err)
		}
	})
}
