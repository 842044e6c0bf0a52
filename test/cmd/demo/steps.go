package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/cmd/internal/sandbox"
	"github.com/restamp/restamp/test/process"
)

// patience bounds each wait. It only matters when something is wrong.
const patience = time.Minute

// A step is one line of the script.
type step func(context.Context, stage) error

// A stage is where the steps run.
type stage struct {
	sandbox.Sandbox
	dir string // kubectl's working directory
}

// rollouts counts, by Deployment, the rollouts since its first pods started.
type rollouts map[string]int

func say(text string) step {
	return func(context.Context, stage) error {
		_, err := fmt.Printf("\n# %s\n", text)
		return err
	}
}

func kubectl(args ...string) step {
	return func(ctx context.Context, s stage) error {
		_, err := s.kubectl(ctx, args...)
		return err
	}
}

func expectRollouts(want rollouts) step {
	return func(ctx context.Context, s stage) error {
		got, err := s.rollouts(ctx)
		if err != nil {
			return err
		}
		if !maps.Equal(got, want) {
			return fmt.Errorf("counted the rollouts %v, want %v", got, want)
		}
		var counts []string
		for _, name := range slices.Sorted(maps.Keys(got)) {
			counts = append(counts, fmt.Sprintf("%s %d", name, got[name]))
		}
		fmt.Println("✓ Rollouts so far:", strings.Join(counts, ", "))
		return nil
	}
}

func expectHistory(name, cause string) step {
	return func(ctx context.Context, s stage) error {
		history, err := s.kubectl(ctx, "rollout", "history", "deployment/"+name)
		if err == nil && !strings.HasSuffix(history, cause) {
			return fmt.Errorf("the history of %s does not end in %q", name, cause)
		}
		return err
	}
}

// expectColor reads the ConfigMap that web's pod names, as its kubelet would.
func expectColor(want string) step {
	return func(ctx context.Context, s stage) error {
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		var name []byte
		if err := process.Await(waiting, func(ctx context.Context) (err error) {
			name, err = s.command(ctx, "get", "pods", "--selector", "app=web", "--output", "jsonpath={.items[0].spec.containers[0].envFrom[0].configMapRef.name}").Output()
			return err
		}); err != nil {
			return err
		}
		got, err := s.kubectl(ctx, "get", "configmap/"+string(name), "--output", "jsonpath={.data.COLOR}")
		if err == nil && got != want {
			return fmt.Errorf("the new pod has the color %q, want %q", got, want)
		}
		return err
	}
}

// expectStatus waits until status has rows with these words, and then shows it.
func expectStatus(rows ...string) step {
	return func(ctx context.Context, s stage) error {
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err := process.Await(waiting, func(ctx context.Context) error {
			out, err := s.command(ctx, "restamp", "status").CombinedOutput()
			words := strings.Join(strings.Fields(string(out)), " ")
			for _, row := range rows {
				if !strings.Contains(words, row) {
					return fmt.Errorf("status has no row %q:\n%s", row, out)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		_, err = s.kubectl(ctx, "restamp", "status")
		return err
	}
}

// expectAuditToFail waits until the audit of a source has these words, and then shows it.
func expectAuditToFail(source string, parts ...string) step {
	return func(ctx context.Context, s stage) error {
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err := process.Await(waiting, func(ctx context.Context) error {
			out, _ := s.command(ctx, "restamp", "audit", source).CombinedOutput()
			words := strings.Join(strings.Fields(string(out)), " ")
			for _, part := range parts {
				if !strings.Contains(words, part) {
					return fmt.Errorf("the audit does not say %q:\n%s", part, out)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		_, err = s.kubectl(ctx, "restamp", "audit", source)
		if exit, exited := errors.AsType[*exec.ExitError](err); !exited || exit.ExitCode() != 1 {
			return errors.Join(errors.New("the audit did not exit with 1"), err)
		}
		return nil
	}
}

// nextSecond dates the next write later than all before it, since Kubernetes counts whole seconds.
func nextSecond() step {
	return func(context.Context, stage) error {
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		return nil
	}
}

// command is a kubectl that finds restamp as a plugin.
func (s stage) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := s.Cluster.Kubectl(ctx, args...)
	cmd.Dir, cmd.Env = s.dir, append(cmd.Env, "PATH="+s.Cluster.Dir)
	return cmd
}

// kubectl prints a command as one would type it, runs it, and prints and returns
// its output.
func (s stage) kubectl(ctx context.Context, args ...string) (string, error) {
	words := []string{"kubectl"}
	for _, arg := range args {
		if strings.ContainsAny(arg, `{}" `) {
			arg = "'" + arg + "'"
		}
		words = append(words, arg)
	}
	typed := strings.Join(words, " ")
	fmt.Println("$", typed)

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	out, err := s.command(ctx, args...).CombinedOutput()
	output := strings.TrimSpace(string(out))
	fmt.Println(output)
	if err != nil {
		return "", fmt.Errorf("%s: %w", typed, err)
	}
	return output, nil
}

// rollouts counts ReplicaSets, so it takes Kubernetes' word and not restamp's.
func (s stage) rollouts(ctx context.Context) (rollouts, error) {
	// A Deployment that its controller has yet to see may be one ReplicaSet short.
	apps := s.Cluster.Client.AppsV1()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := process.Await(ctx, func(ctx context.Context) error {
		deployments, err := apps.Deployments(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		for _, d := range deployments.Items {
			if d.Status.ObservedGeneration != d.Generation {
				return errors.New("the Deployment controller has not caught up with " + d.Name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	sets, err := apps.ReplicaSets(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	counts := rollouts{}
	for _, set := range sets.Items {
		counts[set.Labels["app"]]++
	}
	for name := range counts {
		counts[name]-- // the first ReplicaSet was no rollout
	}
	return counts, nil
}
