package manual_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/restamp/restamp/test/release"
)

var (
	// identifier matches what a program may depend on: a key, a flag, a metric, an Event's reason, a value or a JSON field.
	identifier = regexp.MustCompile(`restamp\.io/[a-z-]+|--[a-z][a-z-]*|[A-Za-z][\w-]*`)
	tableRow   = regexp.MustCompile(`(?m)^(\|.*)$`)
)

func TestUpgradeKeepsTheLastReleasesExamplesWorking(t *testing.T) {
	t.Parallel()
	manual := releasedPages(t)
	wantCommandsToParse(t, manual)
	wantValuesInCommandsToRender(t, manual)
	wantValuesBlocksToRender(t, manual)
}

func TestUpgradeKeepsEveryNameInTheLastReleasesTables(t *testing.T) {
	t.Parallel()
	var today []string
	for _, p := range pages(t) {
		today = append(today, identifier.FindAllString(readFile(t, p.path), -1)...)
	}
	for _, name := range []string{"docs/reference.md", "docs/monitoring.md", "docs/commands.md"} {
		// The symptoms there are in Kubernetes' words.
		prose, _, _ := strings.Cut(releasedPage(t, name).prose, "## Troubleshooting")
		for _, row := range captures(tableRow, prose) {
			for _, want := range identifier.FindAllString(strings.Join(captures(codeSpan, row), " "), -1) {
				if !slices.Contains(today, want) {
					t.Errorf("the last release's %s has %s, and today's manual does not", name, want)
				}
			}
		}
	}
}

// releasedPages returns the last release's pages for users.
func releasedPages(t *testing.T) []page {
	t.Helper()
	all := []page{releasedPage(t, "README.md")}
	for name := range strings.FieldsSeq(git(t, "ls-tree", "--name-only", release.LastCommit, "docs/")) {
		if strings.HasSuffix(name, ".md") {
			all = append(all, releasedPage(t, name))
		}
	}
	return all
}

func releasedPage(t *testing.T, name string) page {
	t.Helper()
	return parsePage(name, git(t, "show", release.LastCommit+":"+name))
}

func git(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", args...)
	cmd.Dir, cmd.Stderr = root, t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v", cmd, err)
	}
	return string(out)
}
