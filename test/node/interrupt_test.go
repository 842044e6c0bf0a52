package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/restamp/restamp/test/process"
)

// The test runs this suite a second time, and interrupts it as its guest boots.
func TestInterruptStopsEverything(t *testing.T) {
	dir := t.TempDir()
	self, err := os.Executable()
	must(t, err)
	second := process.Command(t.Context(), self, "-test.run=^$")
	second.Env = append(second.Environ(), dirEnv+"=", "TMPDIR="+dir)
	must(t, second.Start())
	must(t, await(t.Context(), func(context.Context) error {
		if !slices.Contains(programsUsing(dir), "qemu-system-x86_64") {
			return errors.New("QEMU has not started")
		}
		return nil
	}))

	must(t, second.Process.Signal(os.Interrupt))
	if second.Wait() == nil {
		t.Error("the interrupted run has passed")
	}
	must(t, await(t.Context(), func(context.Context) error {
		if running := programsUsing(dir); len(running) > 0 {
			return fmt.Errorf("%v still run", running)
		}
		return nil
	}))
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the run has left %v behind: %v", left, err)
	}
}

// programsUsing names the processes whose arguments have a path under dir.
func programsUsing(dir string) (names []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // The pattern is well-formed.
	for _, file := range files {
		// A process may end meanwhile.
		content, _ := os.ReadFile(file)
		if program, args, _ := strings.Cut(string(content), "\x00"); strings.Contains(args, dir) {
			names = append(names, filepath.Base(program))
		}
	}
	return names
}
