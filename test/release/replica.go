package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/restamp/restamp/test/loopback"
	"github.com/restamp/restamp/test/process"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = 30 * time.Second // a pod's default grace period
	httpTimeout  = 10 * time.Second
)

// A Replica is one restamp process.
type Replica struct {
	// WebhookAddr, HealthAddr and MetricsAddr are host:port on loopback.
	WebhookAddr, HealthAddr, MetricsAddr string

	ports   loopback.Ports
	unmount []func()
	daemon  *process.Daemon
	ended   atomic.Bool // by Stop or Kill
	frozen  atomic.Bool
}

// Start runs one more replica. It returns when the replica is ready and, unless
// the release is disconnected or has no namespace in scope, when the API server
// has been seen to call the webhook. The context bounds only the start.
func (r *Release) Start(ctx context.Context) (*Replica, error) { return r.start(ctx, r.launch) }

func (r *Release) start(ctx context.Context, launch func(context.Context, installation) (*Replica, error)) (*Replica, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	installed := r.current()
	replica, err := launch(ctx, installed)
	if err != nil {
		return nil, fmt.Errorf("starting restamp: %w", err)
	}
	r.mu.Lock()
	r.replicas = append(r.replicas, replica)
	r.mu.Unlock()

	err = process.Await(ctx, func(ctx context.Context) error {
		if err := replica.Ready(ctx); err != nil || !r.service.connected() {
			return err
		}
		return r.Admits(ctx)
	}, replica.daemon)
	if err != nil {
		if replica.Alive() == nil { // else err has the log
			err = fmt.Errorf("%w; its log:\n%s", err, replica.Logs())
		}
		replica.Kill()
		return nil, fmt.Errorf("starting restamp: %w", err)
	}
	return replica, nil
}

func (r *Release) launch(ctx context.Context, installed installation) (*Replica, error) {
	if installed.opts.Binary == "" {
		return nil, errors.New("the release's options name no Binary")
	}
	dir, err := os.MkdirTemp(r.dir, "replica-")
	if err != nil {
		return nil, err
	}
	ports, err := loopback.ReserveN(3)
	if err != nil {
		return nil, err
	}
	replica := &Replica{WebhookAddr: ports[0].Addr(), HealthAddr: ports[1].Addr(), MetricsAddr: ports[2].Addr(), ports: ports}
	spec, err := r.podProcess(ctx, installed, replica, dir)
	if err == nil {
		replica.daemon, err = process.Start(spec)
	}
	if err != nil {
		replica.end()
		return nil, err
	}
	return replica, nil
}

// Stop sends SIGTERM and waits. It fails if the process does not exit with status
// 0, or if the race detector has reported anything.
func (p *Replica) Stop() error {
	defer p.end()
	err := p.daemon.Terminate(stopTimeout)
	const heading = "WARNING: DATA RACE"
	if _, report, found := strings.Cut(p.Logs(), heading); found {
		return errors.New("restamp: " + heading + report)
	}
	return err
}

// Kill ends the process with SIGKILL and waits until it is gone.
func (p *Replica) Kill() {
	defer p.end()
	p.daemon.Kill()
}

// Freeze suspends the process, as a stalled node would, until thaw is called.
// It gets no new connection meanwhile, and those that it has hang.
func (p *Replica) Freeze() (thaw func()) {
	p.frozen.Store(true)
	p.daemon.Signal(syscall.SIGSTOP)
	return func() {
		p.daemon.Signal(syscall.SIGCONT)
		p.frozen.Store(false)
	}
}

func (p *Replica) end() {
	p.ended.Store(true)
	for _, unmount := range p.unmount {
		unmount()
	}
	p.ports.Release()
}

// PID returns the process id.
func (p *Replica) PID() int { return p.daemon.PID() }

// Alive returns nil while the process runs, and afterwards how it ended.
func (p *Replica) Alive() error { return p.daemon.Alive() }

// LogFile returns the path of the file that the process prints to.
func (p *Replica) LogFile() string { return p.daemon.LogFile() }

// Logs returns all that the process has printed.
func (p *Replica) Logs() string { return p.daemon.Logs() }

// Ready asks the readiness probe, and returns the reason that it gives.
func (p *Replica) Ready(ctx context.Context) error {
	_, err := get(ctx, p.HealthAddr, "/readyz")
	return err
}

func get(ctx context.Context, addr, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, httpTimeout)
	defer cancel()
	return loopback.Get(ctx, addr, path)
}
