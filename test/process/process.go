// Package process runs child processes that cannot outlive their parent, even
// if the parent is killed. It relies on Linux's parent-death signal.
package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval = 50 * time.Millisecond
	tailLines    = 20
)

// Command is [exec.CommandContext] for a short-lived child that dies with this
// process.
func Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	// A grandchild that holds the output pipe must not block Wait for ever.
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run runs cmd to its end. If it fails, the error holds what it printed.
func Run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, strings.TrimSpace(string(out)))
	}
	return nil
}

// Spec describes a daemon.
type Spec struct {
	Path string
	Args []string
	// Env is the whole environment: nothing is inherited.
	Env []string
	// LogFile receives standard output and standard error.
	LogFile string
	// Chroot, if set, confines the daemon. Path is then a path inside it.
	Chroot *Chroot
}

// A Daemon is a child that runs until it is told to stop.
type Daemon struct {
	spec    Spec
	process *os.Process
	exited  chan struct{}
	exitErr error // valid once exited is closed
}

// Start starts a daemon.
func Start(spec Spec) (*Daemon, error) {
	log, err := os.Create(spec.LogFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := &exec.Cmd{
		Path:   spec.Path,
		Args:   append([]string{spec.Path}, spec.Args...),
		Env:    append([]string{}, spec.Env...), // nil would mean "inherit"
		Stdout: log,
		Stderr: log,
		// In a group of its own the daemon misses the terminal's Ctrl-C, which
		// leaves the order of shutdown to the parent.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
	if spec.Chroot != nil {
		spec.Chroot.apply(cmd)
	}
	d := &Daemon{spec: spec, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel sends Pdeathsig when the forking thread ends, not the
		// process, so hold on to that thread for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			d.exitErr = cmd.Wait()
			close(d.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	d.process = cmd.Process
	return d, nil
}

// Again starts another daemon like this one, with a new log.
func (d *Daemon) Again() (*Daemon, error) { return Start(d.spec) }

// PID returns the daemon's process id.
func (d *Daemon) PID() int { return d.process.Pid }

// LogFile returns the path of the file that the daemon prints to.
func (d *Daemon) LogFile() string { return d.spec.LogFile }

// Logs returns all that the daemon has printed.
func (d *Daemon) Logs() string {
	out, err := os.ReadFile(d.spec.LogFile)
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(out)
}

// Alive returns nil while the daemon runs, and afterwards how it ended.
func (d *Daemon) Alive() error {
	select {
	case <-d.exited:
		if d.exitErr == nil {
			return d.failure(errors.New("exited"))
		}
		return d.failure(d.exitErr)
	default:
		return nil
	}
}

// Signal sends a signal, unless the daemon has ended.
func (d *Daemon) Signal(signal syscall.Signal) { _ = d.process.Signal(signal) }

// Kill ends the daemon with SIGKILL and waits until it is gone.
func (d *Daemon) Kill() {
	d.Signal(syscall.SIGKILL)
	<-d.exited
}

// Terminate sends SIGTERM and waits. It fails unless the daemon exits with
// status 0 within the grace period, after which it is killed.
func (d *Daemon) Terminate(grace time.Duration) error {
	d.Signal(syscall.SIGTERM)
	select {
	case <-d.exited:
		if d.exitErr != nil {
			return d.failure(d.exitErr)
		}
		return nil
	case <-time.After(grace):
		d.Kill()
		return d.failure(fmt.Errorf("still running %s after SIGTERM", grace))
	}
}

func (d *Daemon) failure(cause error) error {
	lines := strings.Split(strings.TrimSpace(d.Logs()), "\n")
	tail := strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
	return fmt.Errorf("%s: %w; its log ends:\n%s", filepath.Base(d.spec.Path), cause, tail)
}

// Await polls ready until it returns nil. It gives up when ctx ends, or at once
// when one of the daemons does.
func Await(ctx context.Context, ready func(context.Context) error, daemons ...*Daemon) error {
	var last error
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		// A check cut short by ctx says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		for _, d := range daemons {
			if err := d.Alive(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), last)
		case <-time.After(pollInterval):
		}
	}
}
