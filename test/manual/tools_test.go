package manual_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/restamp/restamp/test/toolbox"
)

// A workdir is a reader's folder. It is also the HOME and the whole PATH of
// what runs there, so no kubeconfig or plugin of this machine takes part.
type workdir string

// newWorkdir returns one that holds the pinned Helm and kubectl, and the chart.
func newWorkdir(t *testing.T) workdir {
	t.Helper()
	dir := workdir(t.TempDir())
	box, err := toolbox.Open(t.Output())
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range []toolbox.Tool{toolbox.Helm, toolbox.Kubectl} {
		program, err := box.Path(t.Context(), tool)
		if err != nil {
			t.Fatal(err)
		}
		dir.link(t, string(tool), program)
	}
	if err := os.CopyFS(dir.path("manifests"), os.DirFS(filepath.Join(root, "manifests"))); err != nil {
		t.Fatal(err)
	}
	return dir
}

func (d workdir) path(name string) string { return filepath.Join(string(d), name) }

func (d workdir) link(t *testing.T, name, target string) {
	t.Helper()
	if err := os.Symlink(target, d.path(name)); err != nil {
		t.Fatal(err)
	}
}

func (d workdir) write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(d.path(name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (d workdir) run(t *testing.T, c command) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), d.path(c[0]), c[1:]...)
	cmd.Dir, cmd.Env = string(d), []string{"HOME=" + string(d), "PATH=" + string(d)}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return string(out), nil
}
