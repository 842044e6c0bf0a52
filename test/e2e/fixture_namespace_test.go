package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/restamp/restamp/test/process"
)

// A namespace belongs to one test, and every other fixture is made from it.
type namespace struct {
	t    *testing.T
	name string
	// private is set where the shared release is to leave the workloads alone.
	private   *privateRelease
	witnesses map[time.Duration]*witness
}

// newNamespace runs the test in parallel, in a namespace that the shared release serves.
// The namespace stays until the cluster goes: deleting it costs more than most tests.
func newNamespace(t *testing.T) *namespace {
	t.Helper()
	t.Parallel()
	return createNamespace(t)
}

// neighbour is a second namespace for the same test.
func (ns *namespace) neighbour() *namespace {
	ns.t.Helper()
	return createNamespace(ns.t)
}

func createNamespace(t *testing.T) *namespace {
	t.Helper()
	prefix := strings.ToLower(regexp.MustCompile(`^Test|[^A-Za-z0-9]`).ReplaceAllString(t.Name(), ""))
	created, err := suite.cluster.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{GenerateName: prefix[:min(len(prefix), 24)] + "-", Labels: suite.profile.namespaceLabels},
	}, metav1.CreateOptions{})
	must(t, err)

	ns := &namespace{t: t, name: created.Name, witnesses: map[time.Duration]*witness{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("restamp's log of %s:\n%s", ns.name, ns.logs())
		}
	})
	return ns
}

// logs returns the lines of restamp's log that concern the namespace.
func (ns *namespace) logs() string {
	if ns.private != nil {
		return ns.private.logs()
	}
	var lines strings.Builder
	for line := range strings.Lines(suite.replica.Logs()) {
		if strings.Contains(line, ns.name) {
			lines.WriteString(line)
		}
	}
	return lines.String()
}

// kubectl runs kubectl in the namespace, and returns all that it printed.
func (ns *namespace) kubectl(args ...string) string {
	ns.t.Helper()
	return ns.kubectlWith(nil, args...)
}

// kubectlWith is kubectl with a manifest given as its file.
func (ns *namespace) kubectlWith(manifest *unstructured.Unstructured, args ...string) string {
	ns.t.Helper()
	var out []byte
	eventually(ns.t, func() (err error) {
		cmd := suite.cluster.Kubectl(ns.t.Context(), append([]string{"--namespace", ns.name}, args...)...)
		if manifest != nil {
			cmd.Args = append(cmd.Args, "--filename", "-")
			cmd.Stdin = bytes.NewReader(toJSON(ns.t, manifest))
		}
		// kubectl replace reads and then writes, and a controller may write in between.
		if out, err = cmd.CombinedOutput(); err != nil && !bytes.Contains(out, []byte("the object has been modified")) {
			ns.t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
		return err
	})
	return string(out)
}

func (ns *namespace) helm(args ...string) {
	ns.t.Helper()
	must(ns.t, process.Run(suite.cluster.Helm(ns.t.Context(), append([]string{"--namespace", ns.name}, args...)...)))
}

func toJSON[T any](t *testing.T, value T) []byte {
	t.Helper()
	encoded, err := json.Marshal(value)
	must(t, err)
	return encoded
}

func fromJSON[T any](t *testing.T, encoded []byte) T {
	t.Helper()
	var value T
	must(t, json.Unmarshal(encoded, &value))
	return value
}

// refuse has a quota refuse every new object of the resource, until lift is called. The probe is a command that creates one.
func (ns *namespace) refuse(resource string, probe ...string) (lift func()) {
	t := ns.t
	t.Helper()
	awaitRoom := func(want bool) {
		eventually(t, func() error {
			args := append([]string{"--namespace", ns.name}, append(probe, "--dry-run=server")...)
			out, err := suite.cluster.Kubectl(t.Context(), args...).CombinedOutput()
			if (err == nil) != want || !want && !strings.Contains(string(out), "exceeded quota") {
				return fmt.Errorf("kubectl %v prints %s", probe, out)
			}
			return nil
		})
	}
	ns.kubectl("create", "quota", "full", "--hard="+resource+"=0")
	awaitRoom(false)
	return func() {
		ns.kubectl("delete", "quota/full")
		awaitRoom(true)
	}
}
