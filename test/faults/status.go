package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/restamp/restamp/test/process"
)

// askPeriod leaves most of the machine to the cluster.
const askPeriod = time.Second

// A staleness is a pod that has other content than one version of a source. Once over, it never comes back.
// So if the ledger has it before and after a command, it held for all the time that the command ran.
type staleness struct {
	workload, pod string
	uid           types.UID
	source        sourceName
	version       version
}

func (l *ledger) stalePods() map[staleness]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := map[staleness]bool{}
	for workload, pods := range l.pods {
		for name, p := range pods {
			for _, source := range l.oldSources(p) {
				if !p.terminating {
					found[staleness{workload, name, p.uid, source, l.sources[source].now}] = true
				}
			}
		}
	}
	return found
}

// judgeStates takes what restamp status said of each workload, and the pods that were stale before it was asked.
func (l *ledger) judgeStates(states map[string]string, before map[staleness]bool) {
	throughout := l.stalePods()
	maps.DeleteFunc(throughout, func(s staleness, _ bool) bool { return !before[s] })
	byWorkload := map[string]staleness{}
	for s := range throughout {
		byWorkload[s.workload] = s
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for name, s := range byWorkload {
		state, listed := states[name]
		if listed {
			l.page.staleAsked++
		}
		if state == "current" && !l.calledCurrent[s] {
			l.calledCurrent[s] = true
			const format = "before revision %d, %s was current while the pod %s had old content of %s: %s"
			l.page.wrong = append(l.page.wrong, fmt.Errorf(format, l.revision, name, s.pod, s.source, l.workloads[name].recordText))
		}
	}
}

// restamp runs a command as the administrator, and past the proxy.
func (s *site) restamp(ctx context.Context, args ...string) ([]byte, error) {
	cmd := process.Command(ctx, s.binary, append(args, "--namespace", appNamespace, "--kubeconfig", s.cluster.Kubeconfig)...)
	cmd.Env = []string{"HOME=" + s.cluster.Dir}
	out, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		err = fmt.Errorf("restamp %v: %w: %s", args, err, exit.Stderr)
	}
	return out, err
}

// askStatus holds the word of restamp status against the pods. It asks only while some pod is stale.
func (s *site) askStatus(ctx context.Context) error {
	before := s.ledger.stalePods()
	if len(before) == 0 {
		return nil
	}
	out, err := s.restamp(ctx, "status", "--output", "json")
	if err != nil {
		return err
	}
	var status struct {
		Workloads []struct{ Name, State string }
	}
	if err := json.Unmarshal(out, &status); err != nil {
		return err
	}
	states := map[string]string{}
	for _, w := range status.Workloads {
		states[w.Name] = w.State
	}

	if err := s.awaitRest(ctx, func(*ledger) error { return nil }); err != nil {
		return err
	}
	s.ledger.judgeStates(states, before)
	return nil
}

// keepAsking does so until stop is called.
func (s *site) keepAsking(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var asker wait.Group
	asker.Start(func() {
		// The API server may be down. A campaign that gets no answer at all fails.
		wait.JitterUntilWithContext(ctx, func(ctx context.Context) { _ = s.askStatus(ctx) }, askPeriod, 1, true)
	})
	return func() { cancel(); asker.Wait() }
}

// leftToUser names the workloads that have old content, and that restamp reports in place of restarting them.
func (l *ledger) leftToUser() (names []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, w := range l.workloads {
		if w.record.leavesToUser() && !w.record.isDue() && !l.isBehind(w) && l.podsHave(w) == otherContent {
			names = append(names, name)
		}
	}
	return names
}

// rollingWhatIsReported is a check for awaitRest. Opting in restarts nothing, so it does as the user is told to.
func (e *episode) rollingWhatIsReported(ctx context.Context) func(*ledger) error {
	targets := map[string]string{}
	for _, a := range e.allApps() {
		for _, w := range a.workloads {
			targets[w.name] = w.kind.Kind + "/" + w.name
		}
	}
	return func(l *ledger) error {
		for _, name := range l.leftToUser() {
			target, due := targets[name]
			if !due {
				continue
			}
			if err := e.askStatus(ctx); err != nil {
				return err
			}
			if _, err := e.restamp(ctx, "roll", target); err != nil {
				return err
			}
			delete(targets, name)
			e.counted.rolledByUser++
		}
		return l.unsettled()
	}
}
