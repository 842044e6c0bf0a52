package manual_test

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
	pageName    = regexp.MustCompile(`\b(docs/[\w/-]+\.md(?:#[\w-]+)?)`)
)

func TestLinksResolve(t *testing.T) {
	t.Parallel()
	for _, p := range pages(t) {
		for _, target := range captures(link, p.prose) {
			switch {
			case strings.HasPrefix(target, "https://"):
			case strings.HasPrefix(target, "#"):
				wantTarget(t, p.path, p.path+target)
			default:
				wantTarget(t, p.path, path.Join(path.Dir(p.path), target))
			}
		}
	}
}

func TestChartNamesPagesThatExist(t *testing.T) {
	t.Parallel()
	for _, name := range filesUnder(t, "manifests", ".yaml") {
		for _, target := range captures(pageName, readFile(t, name)) {
			wantTarget(t, name, target)
		}
	}
}

func wantTarget(t *testing.T, from, target string) {
	t.Helper()
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := os.Stat(path.Join(root, file)); err != nil {
		t.Errorf("%s: %v", from, err)
	} else if hasAnchor && !slices.Contains(anchors(readPage(t, file)), anchor) {
		t.Errorf("%s: %s has no heading for #%s", from, file, anchor)
	}
}

// anchors names the headings as GitHub does.
func anchors(p page) []string {
	var names []string
	for _, title := range captures(heading, p.prose) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-"))
	}
	return names
}
