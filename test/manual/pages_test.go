// Package manual_test checks the links, commands, chart values and test names
// in the manual. It needs no cluster.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

var (
	// A fence may be indented, as in a list.
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan    = regexp.MustCompile("`([^`]+)`")
)

// A page is a Markdown file, with its code blocks taken out of the prose.
type page struct {
	path   string // from the root of the repository
	prose  string
	blocks []block
}

type block struct{ language, text string }

// pages returns the whole manual.
func pages(t *testing.T) []page {
	t.Helper()
	all := []page{readPage(t, "README.md"), readPage(t, "CHANGELOG.md"), readPage(t, "CONTRIBUTING.md"), readPage(t, "SECURITY.md")}
	for _, name := range filesUnder(t, "docs", ".md") {
		all = append(all, readPage(t, name))
	}
	return all
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	return parsePage(name, readFile(t, name))
}

func parsePage(name, text string) page {
	p := page{path: name, prose: fencedBlock.ReplaceAllString(text, "")}
	for _, match := range fencedBlock.FindAllStringSubmatch(text, -1) {
		p.blocks = append(p.blocks, block{language: match[1], text: match[2]})
	}
	return p
}

// spans returns the code in the page's sentences and tables.
func (p page) spans() []string { return captures(codeSpan, p.prose) }

func (p page) blocksIn(language string) []string {
	var texts []string
	for _, b := range p.blocks {
		if b.language == language {
			texts = append(texts, b.text)
		}
	}
	return texts
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) []string {
	var groups []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(path.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// filesUnder skips hidden folders, since .cache holds other commits' code.
func filesUnder(t *testing.T, dir, suffix string) []string {
	t.Helper()
	var names []string
	err := fs.WalkDir(os.DirFS(root), dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != dir && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case strings.HasSuffix(name, suffix):
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}
