package inspect

import "testing"

func TestShellQuotesWhatAShellWouldInterpret(t *testing.T) {
	got := Shell("kubectl", "a/b=c", "", "a b", "a$(id)b", "it's", "*")
	if want := Command(`kubectl a/b=c '' 'a b' 'a$(id)b' 'it'\''s' '*'`); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
