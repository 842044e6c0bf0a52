package recipes_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Each recipe must add the two labels, as strings, and touch nothing else: no selector and no template.
func TestRecipesAddOnlyTheLabels(t *testing.T) {
	t.Parallel()
	for name, headings := range map[string][]string{
		"Helm values":   {"Helm values"},
		"post-renderer": {"Helm post-renderer", helmMajor(t)},
		"kustomize":     {"Kustomize"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell := newShell(t)
			app := shell.run(t, "helm template app ./chart | tee app.yaml")
			wantLabelled(t, app, shell.follow(t, headings...))
		})
	}
}

// Helm 4 refuses the Helm 3 form, so this does what Helm 3 does with the path: pipe the manifests through it.
func TestHelm3PostRendererIsAFilter(t *testing.T) {
	t.Parallel()
	shell := newShell(t)
	shell.follow(t, "Helm post-renderer")
	_, script, _ := strings.Cut(under(t, "Helm 3")[0].text, "--post-renderer ")
	wantLabelled(t, shell.run(t, "helm template app ./chart"), shell.run(t, "helm template app ./chart | "+script))
}

// helmMajor is the heading for the Helm in use, such as "Helm 4".
func helmMajor(t *testing.T) string {
	t.Helper()
	major, _, _ := strings.Cut(newShell(t).run(t, "helm version --short"), ".")
	return "Helm " + strings.TrimPrefix(major, "v")
}

func wantLabelled(t *testing.T, before, after string) {
	t.Helper()
	want := byKind(t, before)
	for _, object := range want {
		object.SetLabels(map[string]string{"restamp.io/enabled": "true", "restamp.io/watch": "true"})
	}
	if diff := cmp.Diff(want, byKind(t, after)); diff != "" {
		t.Errorf("objects (-want +got):\n%s", diff)
	}
}

func byKind(t *testing.T, manifests string) map[string]*unstructured.Unstructured {
	t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for decoder := k8syaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) && len(objects) > 0 {
			return objects
		} else if err != nil {
			t.Fatalf("%v in:\n%s", err, manifests)
		}
		objects[object.GetKind()] = object
	}
}

// The driver rewrites its Secret whole, so what is not in secretObjects is erased.
func TestCSIRecipePutsTheLabelAndTheHoldInTheClass(t *testing.T) {
	t.Parallel()
	class := byKind(t, under(t, "Secrets Store CSI driver")[0].text)["SecretProviderClass"]
	objects, _, err := unstructured.NestedSlice(class.Object, "spec", "secretObjects")
	if err != nil || len(objects) != 1 {
		t.Fatalf("got the secretObjects %v, %v", objects, err)
	}
	object, _ := objects[0].(map[string]any)
	for _, path := range [][]string{{"labels", "restamp.io/watch"}, {"annotations", "restamp.io/hold"}} {
		if _, found, err := unstructured.NestedString(object, path...); !found {
			t.Errorf("secretObjects has no %v: %v", path, err)
		}
	}
}
