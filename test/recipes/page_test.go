// Package recipes_test runs the snippets of docs/recipes.md as the page gives them.
package recipes_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/restamp/restamp/test/toolbox"
)

// snippet is a code block. It is a file if the line above it is "`path`:".
type snippet struct {
	heading, file, language, text string
}

func snippets(t *testing.T) []snippet {
	t.Helper()
	page, err := os.ReadFile("../../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	headingOrBlock := regexp.MustCompile("(?ms)^#+ ([^\n]+)$|^(?:`([^`\n]+)`:\n\n)?```(\\w+)\n(.*?)^```$")
	var found []snippet
	var heading string
	for _, match := range headingOrBlock.FindAllStringSubmatch(string(page), -1) {
		if match[1] != "" {
			heading = match[1]
			continue
		}
		found = append(found, snippet{heading: heading, file: match[2], language: match[3], text: match[4]})
	}
	return found
}

// shell is a reader's working folder. It holds an app's chart, and reaches no cluster.
type shell struct {
	dir string
	env []string
}

func newShell(t *testing.T) shell {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "chart"), os.DirFS("testdata/chart")); err != nil {
		t.Fatal(err)
	}
	// Nothing else is inherited, so Helm's plugins and the kubeconfig are this folder's own.
	return shell{dir: dir, env: []string{"HOME=" + dir, "PATH=" + toolPath(t)}}
}

// toolPath is PATH with the pinned Helm and kubectl in front.
func toolPath(t *testing.T) string {
	t.Helper()
	box, err := toolbox.Open(t.Output())
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range []toolbox.Tool{toolbox.Helm, toolbox.Kubectl} {
		if _, err := box.Path(t.Context(), tool); err != nil {
			t.Fatal(err)
		}
	}
	return box.BinDir() + string(filepath.ListSeparator) + os.Getenv("PATH")
}

func (s shell) write(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (s shell) run(t *testing.T, command string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", command)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, &stderr)
	}
	return string(out)
}

// follow writes the files and runs the commands under some headings, and returns what the last command printed.
// Where the page installs a chart, it renders it.
func (s shell) follow(t *testing.T, headings ...string) string {
	t.Helper()
	offline := strings.NewReplacer("helm upgrade --install", "helm template", "\\\n", "")
	var out string
	for _, snippet := range under(t, headings...) {
		if snippet.file != "" {
			s.write(t, snippet.file, snippet.text)
			continue
		}
		for command := range strings.Lines(offline.Replace(snippet.text)) {
			out = s.run(t, command)
		}
	}
	return out
}

func under(t *testing.T, headings ...string) []snippet {
	t.Helper()
	var found []snippet
	for _, heading := range headings {
		section := slices.DeleteFunc(snippets(t), func(s snippet) bool { return s.heading != heading })
		if len(section) == 0 {
			t.Fatalf("the page has no snippet under %q", heading)
		}
		found = append(found, section...)
	}
	return found
}
