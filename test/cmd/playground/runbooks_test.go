package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/cmd/internal/sandbox"
	"github.com/restamp/restamp/test/process"
)

// A reader follows the runbooks in a terminal at the top of the repository.
type reader struct {
	*testing.T
	// exports are the playground's lines that set the terminal up.
	exports string
	// upgrades gets an item whenever the playground has followed a helm upgrade.
	upgrades <-chan struct{}
}

func (r reader) try(script string) (string, error) {
	shell := process.Command(r.Context(), "/bin/sh", "-ec", r.exports+"\n"+script)
	shell.Dir = "../../.."
	shell.Env = []string{"HOME=" + r.TempDir(), "PATH=" + r.TempDir(), "COLUMNS=120"}
	out, err := shell.CombinedOutput()
	return string(out), err
}

// run also waits for restamp's new process, if the script calls for one.
func (r reader) run(script string, want ...string) {
	r.Helper()
	out, err := r.try(script)
	r.Logf("$ %s\n%s", strings.TrimSpace(script), out)
	if err != nil || !hasAll(out, want) {
		r.Fatalf("%v; want %q", err, want)
	}
	if strings.Contains(script, "helm upgrade") {
		select {
		case <-r.upgrades:
		case <-time.After(2 * time.Minute):
			r.Fatal("the playground has not followed the upgrade")
		}
	}
}

func (r reader) runAndFail(script string, want ...string) {
	r.Helper()
	out, err := r.try(script)
	r.Logf("$ %s\n%s", strings.TrimSpace(script), out)
	if err == nil || !hasAll(out, want) {
		r.Fatalf("want a failure with %q", want)
	}
}

func (r reader) await(script string, want ...string) {
	r.Helper()
	var out string
	err := wait.PollUntilContextTimeout(r.Context(), time.Second/2, 2*time.Minute, true, func(context.Context) (bool, error) {
		var err error
		out, err = r.try(script)
		return err == nil && hasAll(out, want), nil
	})
	if err != nil {
		r.Fatalf("%s does not print %q:\n%s", script, want, out)
	}
}

func hasAll(out string, parts []string) bool {
	out = strings.Join(strings.Fields(out), " ")
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(out, part) })
}

// steps returns the code blocks of a runbook, which must have that many.
func (r reader) steps(title string, want int) (blocks []string) {
	r.Helper()
	page, err := os.ReadFile("../../../docs/runbooks.md")
	if err != nil {
		r.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## "+title+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) != want {
		r.Fatalf("%q has %d steps, and the test knows %d", title, len(blocks), want)
	}
	return blocks
}

func (r reader) pods() []corev1.Pod {
	r.Helper()
	var list corev1.PodList
	out, err := r.try("kubectl get pods -n shop -o json")
	if err != nil || json.Unmarshal([]byte(out), &list) != nil {
		r.Fatalf("%v: %s", err, out)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

func (r reader) podUIDs() (uids []string) {
	for _, pod := range r.pods() {
		uids = append(uids, string(pod.UID))
	}
	return uids
}

// patch returns the version that it has made.
func (r reader) patch(source, patch string) string {
	r.Helper()
	version, err := r.try(fmt.Sprintf("kubectl patch %s -n shop -p '%s' -o jsonpath={.metadata.resourceVersion}", source, patch))
	if err != nil {
		r.Fatalf("%v: %s", err, version)
	}
	return version
}

// wantPodsWithout asserts that all eight pods are ready, and that none has started on that version of a source.
func (r reader) wantPodsWithout(version string) {
	r.Helper()
	pods := r.pods()
	if len(pods) != 8 {
		r.Errorf("there are %d pods, want 8", len(pods))
	}
	for _, pod := range pods {
		reads := cluster.ReadsOf(&pod)
		hasVersion := slices.ContainsFunc(reads, func(read cluster.Read) bool { return read.ResourceVersion == version })
		if len(reads) == 0 || hasVersion || !pod.Status.ContainerStatuses[0].Ready {
			r.Errorf("%s is not ready, or has the version %s: %+v", pod.Name, version, reads)
		}
	}
}

const (
	status   = "kubectl restamp status -n shop"
	badValue = `{"data": {"POOL_SIZE": "` + sandbox.BadValue + `"}}`
)

func (r reader) adopt() {
	steps := r.steps("Adopt restamp on a running cluster", 5)
	r.await("kubectl get deploy/web sts/queue deploy/report -n shop", "web 4/4", "queue 3/3", "report 1/1")
	before := r.podUIDs()
	missed := r.patch("cm/shared", "{}")
	r.patch("cm/shared", `{"data": {"LOG_LEVEL": "debug"}}`)

	r.runAndFail(steps[0], "configmap/shared", "deployment/web", "statefulset/queue")
	r.run(steps[1])
	r.await(status, "deployment/web stale", "statefulset/queue stale")
	r.run(steps[2], "dry run")
	r.run(steps[3])
	if after := r.podUIDs(); !slices.Equal(before, after) {
		r.Errorf("adopting restamp has replaced pods: %v, and then %v", before, after)
	}
	r.run(steps[4])
	r.wantPodsWithout(missed)
}

func (r reader) handleABadValue() {
	steps := r.steps("A bad value", 6)
	incident, restore, restoreFromCopy, release, protect, arm := steps[0], steps[1], steps[2], steps[3], steps[4], steps[5]
	if commands := strings.Count(incident, "\n"); commands != 3 {
		r.Errorf("seeing, stopping and confirming take %d commands", commands)
	}

	bad := r.patch("cm/shared", badValue)
	r.await(status, "deployment/web rolling", "statefulset/queue rolling")
	r.run(incident, "key POOL_SIZE, written by kubectl-patch", "deployment/web rolled-back", "statefulset/queue rolled-back")
	r.run(restore)
	r.run(release)
	r.wantPodsWithout(bad)

	r.run(protect)
	r.run(arm)
	bad = r.patch("cm/shared", badValue)
	r.await(status, "rolled-back", "halted")
	r.run(incident, "rolled back already", "it has not rolled for the change")
	r.run(restoreFromCopy)
	r.run("kubectl get cm/shared -n shop -o jsonpath={.data}", `{"LOG_LEVEL":"debug","POOL_SIZE":"10"}`)
	r.run(release)
	r.await("kubectl get deploy/web sts/queue -n shop", "web 4/4", "queue 3/3")
	r.wantPodsWithout(bad)
}

func (r reader) rotateALeakedPassword() {
	steps := r.steps("A leaked password", 3)
	leaked := r.patch("secret/db", "{}")
	r.run("kubectl restamp hold namespace/shop")
	r.run(steps[0])
	r.runAndFail(steps[1], strings.Split(steps[2], "\n")[0])
	r.run(steps[2])
	r.wantPodsWithout(leaked)
}
