package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// swarms is a custom kind in a group that belongs to one test.
type swarms struct {
	ns     *namespace
	served schema.GroupVersion
}

// installSwarms installs the CRD, and a private release that serves it.
func (ns *namespace) installSwarms() *swarms {
	t := ns.t
	t.Helper()
	group := ns.name + ".example.com"
	crd, err := os.ReadFile("testdata/swarm-crd.yaml")
	must(t, err)
	file := filepath.Join(t.TempDir(), "crd.yaml")
	must(t, os.WriteFile(file, bytes.ReplaceAll(crd, []byte("GROUP"), []byte(group)), 0o600))
	ns.installCRD(file)
	ns.privateRelease().installWith(listed("namespaces", ns), "customKinds: [{group: "+group+", kind: Swarm}]")
	return &swarms{ns, schema.GroupVersion{Group: group, Version: "v1"}}
}

func (s *swarms) client() dynamic.ResourceInterface {
	return suite.dynamic.Resource(s.served.WithResource("swarms")).Namespace(s.ns.name)
}

// manifest describes an opted-in Swarm that consumes the source.
func (s *swarms) manifest(name string, consumed *source) *unstructured.Unstructured {
	s.ns.t.Helper()
	like := &workload{ns: s.ns, kind: deployment, name: name}
	swarm := like.manifest(envFrom(consumed))
	swarm.SetGroupVersionKind(s.served.WithKind("Swarm"))
	return swarm
}

func (s *swarms) create(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	s.ns.t.Helper()
	created, err := s.client().Create(s.ns.t.Context(), manifest, metav1.CreateOptions{})
	must(s.ns.t, err)
	return created
}

// serveOnlyV2 returns once the API server has stopped serving v1.
func (s *swarms) serveOnlyV2() {
	t := s.ns.t
	t.Helper()
	s.ns.kubectl("patch", "crd", "swarms."+s.served.Group, "--type=json", "--patch",
		`[{"op":"replace","path":"/spec/versions/0/served","value":false},{"op":"replace","path":"/spec/versions/1/served","value":true}]`)
	s.served.Version = "v2"
	eventually(t, func() error {
		_, err := s.client().List(t.Context(), metav1.ListOptions{})
		return err
	})
}

// wantRollouts asserts an exact total. It counts generations, since only restamp writes a Swarm's spec.
func (s *swarms) wantRollouts(swarm *unstructured.Unstructured, want int64) {
	t := s.ns.t
	t.Helper()
	check := func() error {
		live, err := s.client().Get(t.Context(), swarm.GetName(), metav1.GetOptions{})
		must(t, err)
		if got := live.GetGeneration() - 1; got != want {
			return fmt.Errorf("swarm/%s rolled %d times, want %d", swarm.GetName(), got, want)
		}
		return nil
	}
	eventually(t, check)
	s.ns.awaitDecisions(defaultSettle)
	must(t, check())
}
