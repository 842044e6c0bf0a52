package manual_test

import (
	"regexp"
	"slices"
	"testing"
)

var (
	citedTest    = regexp.MustCompile(`\b((?:Test|Fuzz)[A-Z]\w*)`)
	declaredTest = regexp.MustCompile(`(?m)^func ((?:Test|Fuzz)\w+)\(`)
)

func TestCitedTestsExist(t *testing.T) {
	t.Parallel()
	var declared []string
	for _, name := range filesUnder(t, ".", "_test.go") {
		declared = append(declared, captures(declaredTest, readFile(t, name))...)
	}
	for _, p := range pages(t) {
		for _, name := range captures(citedTest, readFile(t, p.path)) {
			if !slices.Contains(declared, name) {
				t.Errorf("%s: there is no %s", p.path, name)
			}
		}
	}
}
