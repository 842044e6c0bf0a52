package manual_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/restamp/restamp/test/release"
)

var usage = regexp.MustCompile(`(?m)^Usage:\n(.*)`)

func TestCommandsParse(t *testing.T) {
	t.Parallel()
	wantCommandsToParse(t, pages(t))
}

func wantCommandsToParse(t *testing.T, manual []page) {
	t.Helper()
	binary, err := release.Build(t.Context(), false)
	if err != nil {
		t.Fatal(err)
	}
	dir := newWorkdir(t)
	dir.link(t, "restamp", binary)
	dir.link(t, "kubectl-restamp", binary)

	for _, p := range manual {
		for _, c := range p.commands("helm", "kubectl", "restamp") {
			// krew is not among the tools. Helm looks for a post-renderer as it
			// parses the flag, and test/recipes runs those commands.
			if slices.Contains(c, "krew") || slices.Contains(c, "--post-renderer") {
				continue
			}
			if err := parse(t, dir, c); err != nil {
				t.Errorf("%s: %s: %v", p.path, c, err)
			}
		}
	}
}

// parse asks for help, so the program reads its flags and their values, and then stops.
func parse(t *testing.T, dir workdir, c command) error {
	t.Helper()
	if end := slices.Index(c, "--"); end >= 0 {
		c = c[:end]
	}
	// Twice, since a last flag that lacks its value takes the first for one.
	help, err := dir.run(t, slices.Concat(c, command{"--help", "--help"}))
	if err != nil || !strings.Contains(help, "Available Commands:") {
		return err
	}
	// A mistyped subcommand is no error: it gets the help of its parent.
	known := strings.Fields(usage.FindString(help))
	for _, word := range subcommands(c) {
		if !slices.Contains(known, word) {
			return fmt.Errorf("there is no subcommand %q", word)
		}
	}
	return nil
}

// subcommands returns the words before the first flag, other than a leading namespace.
func subcommands(c command) []string {
	words := c[1:]
	if len(words) > 1 && (words[0] == "-n" || words[0] == "--namespace") {
		words = words[2:]
	}
	if end := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }); end >= 0 {
		return words[:end]
	}
	return words
}
