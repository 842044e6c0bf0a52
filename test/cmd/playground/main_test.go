package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/restamp/restamp/test/process"
)

// mainEnv makes the test binary act as the command.
const mainEnv = "RESTAMP_TEST_PLAYGROUND"

func TestMain(m *testing.M) {
	if os.Getenv(mainEnv) != "" {
		main()
		return
	}
	m.Run()
}

func TestPlaygroundServesTheRunbooksUntilCtrlC(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute) // it may have to build its tools
	defer cancel()
	scratch := t.TempDir()
	playground := process.Command(ctx, os.Args[0], "--set", "settle=1s")
	playground.Env = append(playground.Environ(), mainEnv+"=1", "TMPDIR="+scratch)
	playground.SysProcAttr.Setpgid = true // as a shell starts a job
	playground.Stderr = t.Output()
	stdout, err := playground.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := playground.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = playground.Wait() }) // needed only if the test ends early

	var exports, commands string
	lines := bufio.NewScanner(stdout)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "Ctrl-C") {
		if strings.HasPrefix(lines.Text(), "  export") {
			exports += lines.Text() + "\n"
		} else if strings.HasPrefix(lines.Text(), "  ") {
			commands += lines.Text() + "\n"
		}
	}
	if exports == "" || commands == "" {
		t.Fatal("the playground printed no commands")
	}
	upgrades := make(chan struct{}, 10)
	go func() {
		for lines.Scan() {
			if strings.Contains(lines.Text(), "the new values") {
				upgrades <- struct{}{}
			}
		}
	}()

	user := reader{T: t, exports: exports, upgrades: upgrades}
	user.run(commands, " Ready ")
	user.adopt()
	user.handleABadValue()
	user.rotateALeakedPassword()
	if running := commandsNaming(t, scratch); len(running) != 6 || !strings.Contains(fmt.Sprint(running), "--settle=1s") {
		t.Errorf("want the cluster's five processes and restamp with --settle=1s, got:\n%s", strings.Join(running, "\n"))
	}

	if err := syscall.Kill(-playground.Process.Pid, syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if err := playground.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
	if running := commandsNaming(t, scratch); len(running) > 0 {
		t.Errorf("processes left behind:\n%s", strings.Join(running, "\n"))
	}
	if files, err := os.ReadDir(scratch); err != nil || len(files) > 0 {
		t.Errorf("files left behind: %v (%v)", files, err)
	}
}

// commandsNaming returns the command lines that mention a folder.
func commandsNaming(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob("/proc/[0-9]*/cmdline")
	if err != nil {
		t.Fatal(err)
	}
	var commands []string
	for _, path := range paths {
		if command, err := os.ReadFile(path); err == nil && strings.Contains(string(command), dir) {
			commands = append(commands, strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return commands
}
