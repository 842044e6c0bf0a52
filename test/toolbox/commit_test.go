package toolbox

import (
	"strings"
	"testing"

	"github.com/restamp/restamp/test/process"
)

func TestCloneWithoutTheCommitSaysHowToGetIt(t *testing.T) {
	box := &Box{root: t.TempDir(), log: t.Output()}
	if err := process.Run(process.Command(t.Context(), "git", "init", box.root)); err != nil {
		t.Fatal(err)
	}
	commit := strings.Repeat("a", 40)
	_, err := box.ProductAt(t.Context(), commit)
	for _, phrase := range []string{commit, "git fetch --unshallow"} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}
