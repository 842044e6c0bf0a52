package e2e

import (
	"bufio"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestStatusSelects(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	viewer, db := ns.viewer(), ns.secret("db").save()
	held := ns.deployment("held", envFrom(db), annotation(holdKey, "true")).create()
	ns.deployment("shop", label("team", "shop")).create()
	ns.deployment("out", optedOut()).create()
	db.change()
	held.wantWaiting("hold")

	for args, want := range map[string][]string{
		"": {"held", "shop"}, "deploy out shop": {"out", "shop"}, "secret/db": {"held"}, "-l team=shop": {"shop"}, "-l team=none": {}, "--state Due,failed": {"held"},
	} {
		var got []string
		for _, w := range fromJSON[struct{ Workloads []struct{ Name string } }](t, []byte(viewer.ask(append(strings.Fields("status "+args), "-o", "json")...))).Workloads {
			got = append(got, w.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("status %s lists %q, want %q", args, got, want)
		}
	}
	if out := viewer.ask("status"); !regexp.MustCompile(`(?s)STATE +AGE .*deployment/held +waiting +\d+[sm]`).MatchString(out) {
		t.Errorf("status gives no age:\n%s", out)
	}
	if _, stderr, status := viewer.run("status", "--state", "broken"); status != 1 || !strings.Contains(stderr, "the states are") {
		t.Errorf("an unknown state exited with %d: %s", status, stderr)
	}
}

func TestStatusWatches(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	ns.deployment("web", envFrom(db), annotation(holdKey, "true")).create()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := suite.cluster.Kubectl(ctx, "restamp", "status", "-w", "-n", ns.name)
	cmd.Env = append(cmd.Env, "PATH="+ns.administrator().plugins)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())

	lines := bufio.NewScanner(out)
	awaitLine := func(words string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(strings.Join(strings.Fields(lines.Text()), " "), words) {
				return
			}
		}
		t.Fatalf("the watch ended without %q", words)
	}
	awaitLine("Holds in force")
	db.change()
	awaitLine("deployment/web waiting")
	must(t, cmd.Process.Signal(os.Interrupt))
	must(t, cmd.Wait())
}

func TestKubectlCompletesThePlugin(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	plugins := ns.administrator().plugins
	must(t, os.Symlink(suite.binary, filepath.Join(plugins, "kubectl_complete-restamp")))
	ns.deployment("web", envFrom(ns.secret("db").save())).create()
	for typed, want := range map[string]string{
		"ex": "explain", "explain dep": "deployment/\n", "status --state fa": "failed\n", "status -n " + ns.name[:len(ns.name)-1]: ns.name + "\n",
		"roll -n " + ns.name + " deploy/": "deploy/web\n", "hold -n " + ns.name + " secret/": "secret/db\n",
	} {
		cmd := suite.cluster.Kubectl(t.Context(), strings.Fields("__complete restamp "+typed)...)
		cmd.Env = append(cmd.Env, "PATH="+plugins)
		out, err := cmd.Output()
		must(t, err)
		wantText(t, string(out), want)
	}
}
