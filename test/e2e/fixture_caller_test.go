package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A caller runs restamp as a kubectl plugin.
type caller struct {
	ns         *namespace
	kubeconfig string
	// plugins is the folder that holds kubectl-restamp.
	plugins string
}

func (ns *namespace) administrator() *caller {
	ns.t.Helper()
	c := &caller{ns: ns, kubeconfig: suite.cluster.Kubeconfig, plugins: ns.t.TempDir()}
	must(ns.t, os.Symlink(suite.binary, filepath.Join(c.plugins, "kubectl-restamp")))
	return c
}

// viewer has the built-in view role in the namespace, which is also its context's.
func (ns *namespace) viewer() *caller {
	ns.t.Helper()
	return ns.tenant("viewer", "view")
}

// editor has the built-in edit role instead.
func (ns *namespace) editor() *caller {
	ns.t.Helper()
	return ns.tenant("editor", "edit")
}

func (ns *namespace) tenant(account, role string) *caller {
	ns.t.Helper()
	ns.kubectl("create", "serviceaccount", account)
	ns.kubectl("create", "rolebinding", account, "--clusterrole="+role, "--serviceaccount="+ns.name+":"+account)
	c := ns.administrator()
	var err error
	c.kubeconfig, err = suite.cluster.KubeconfigFor(ns.t.Context(), ns.name, account)
	must(ns.t, err)
	eventually(ns.t, func() error {
		return suite.cluster.Kubectl(ns.t.Context(), "auth", "can-i", "list", "deployments", "--kubeconfig", c.kubeconfig).Run()
	})
	return c
}

func (c *caller) run(args ...string) (stdout, stderr string, status int) {
	c.ns.t.Helper()
	cmd := suite.cluster.Kubectl(c.ns.t.Context(), slices.Concat([]string{"restamp"}, args, []string{"--kubeconfig", c.kubeconfig})...)
	cmd.Env = append(cmd.Env, "PATH="+c.plugins)
	var out, complaints bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &complaints
	if err := cmd.Run(); cmd.ProcessState == nil {
		c.ns.t.Fatal(err)
	}
	return out.String(), complaints.String(), cmd.ProcessState.ExitCode()
}

// ask runs a command in the test's namespace, and fails the test if it fails.
func (c *caller) ask(args ...string) string {
	c.ns.t.Helper()
	stdout, stderr, status := c.run(append(args, "-n", c.ns.name)...)
	if status != 0 {
		c.ns.t.Fatalf("%v exited with %d: %s", args, status, stderr)
	}
	return stdout
}

// awaitLines waits until the command prints each line, or part of one. Runs of spaces count as one.
func (c *caller) awaitLines(args []string, lines ...string) {
	c.ns.t.Helper()
	eventually(c.ns.t, func() error {
		out := c.ask(args...)
		for _, line := range lines {
			if !strings.Contains(strings.Join(strings.Fields(out), " "), line) {
				return fmt.Errorf("%v does not print %q:\n%s", args, line, out)
			}
		}
		c.ns.t.Logf("%v:\n%s", args, out)
		return nil
	})
}

// A finding is a trouble of explain, or a check of doctor.
type finding struct{ Reason, Name, Installation, Result, Message, Command string }

type explained struct {
	State    string
	Troubles []finding
}

// awaitState waits until explain gives the state, with troubles of exactly these reasons.
func (c *caller) awaitState(w *workload, state string, reasons ...string) (got explained) {
	t := c.ns.t
	t.Helper()
	eventually(t, func() error {
		got = fromJSON[struct{ Workload explained }](t, []byte(c.ask("explain", w.String(), "-o", "json"))).Workload
		if got.State != state || !slices.EqualFunc(got.Troubles, reasons, func(f finding, reason string) bool { return f.Reason == reason }) {
			return fmt.Errorf("%v is %+v, want %s with %q", w, got, state, reasons)
		}
		return nil
	})
	return got
}

// paste runs a suggested command in a shell, as the administrator.
func (f finding) paste(t *testing.T) {
	t.Helper()
	if f.Command == "" {
		t.Fatalf("%+v suggests no command", f)
	}
	cmd := suite.cluster.Kubectl(t.Context())
	plugins := t.TempDir()
	must(t, os.Symlink(suite.binary, filepath.Join(plugins, "kubectl-restamp")))
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "PATH=$PATH:" + plugins + "; " + f.Command}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", f.Command, err, out)
	}
}

// awaitChecks waits until doctor has, for each name, a check with that result whose
// installation or message holds about. It may find faults in the releases of other tests too.
func (c *caller) awaitChecks(about string, want map[string]string) (found []finding) {
	t := c.ns.t
	t.Helper()
	eventually(t, func() error {
		stdout, stderr, status := c.run("doctor", "-n", c.ns.name, "-o", "json")
		if stdout == "" {
			t.Fatalf("doctor exited with %d: %s", status, stderr)
		}
		checks := fromJSON[struct{ Checks []finding }](t, []byte(stdout)).Checks
		if faulty := slices.ContainsFunc(checks, func(f finding) bool { return f.Result == "fault" }); faulty && status != 1 || !faulty && status != 0 {
			t.Fatalf("doctor exited with %d after\n%s", status, stdout)
		}
		found = slices.DeleteFunc(checks, func(f finding) bool {
			return want[f.Name] != f.Result || !strings.Contains(f.Installation+" "+f.Message, about)
		})
		for name, result := range want {
			if !slices.ContainsFunc(found, func(f finding) bool { return f.Name == name }) {
				return fmt.Errorf("no check %s about %q is %s:\n%s", name, about, result, stdout)
			}
		}
		return nil
	})
	return found
}
