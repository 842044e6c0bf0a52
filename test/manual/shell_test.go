package manual_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	shellWord  = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	quoted     = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	assignment = regexp.MustCompile(`^([A-Z_]+)=`)
)

// A command is a program and its arguments, as a shell would pass them.
type command []string

func (c command) String() string { return strings.Join(c, " ") }

// split knows only as much of the shell as the manual uses.
func split(script string) []command {
	var commands []command
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", "")) {
		var c command
		for _, word := range shellWord.FindAllString(line, -1) {
			if word == "#" {
				break
			}
			switch {
			case word == "&&" || word == "&" || word == "|":
				commands, c = append(commands, c), nil
			case len(c) > 0 || !assignment.MatchString(word):
				c = append(c, quoted.ReplaceAllString(word, "$1$2"))
			}
		}
		commands = append(commands, c)
	}
	return slices.DeleteFunc(commands, func(c command) bool { return len(c) == 0 })
}

// examples returns the commands in the page's code blocks. It leaves out whole
// scripts, which test/recipes runs.
func (p page) examples() []command {
	var commands []command
	for _, text := range p.blocksIn("sh") {
		if !strings.HasPrefix(text, "#!") {
			commands = append(commands, split(text)...)
		}
	}
	return commands
}

// commands returns the examples and code spans that start with one of these words.
func (p page) commands(first ...string) []command {
	commands := p.examples()
	for _, span := range p.spans() {
		commands = append(commands, split(strings.ReplaceAll(span, "\n", " "))...)
	}
	return slices.DeleteFunc(commands, func(c command) bool { return !slices.Contains(first, c[0]) })
}

// Without this, a mistyped program would escape every other check.
func TestExamplesRunKnownPrograms(t *testing.T) {
	t.Parallel()
	checked := []string{"helm", "kubectl", "make", "restamp"}
	unchecked := []string{".ci/run", "chmod", "go", "install", "ln"}
	for _, p := range pages(t) {
		for _, c := range p.examples() {
			if !slices.Contains(checked, c[0]) && !slices.Contains(unchecked, c[0]) {
				t.Errorf("%s: %s: no test knows this program", p.path, c)
			}
		}
	}
}
