package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/hook"
)

func TestSourceThatCannotBeReadRejectsNoWrite(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	updated := ns.deployment("updated", envFrom(db)).create()
	created := ns.deployment("created", envFrom(db))
	want := updated.live().stamp()

	restamp.whileUnauthorized(func() {
		created.create().wantWarnings(1)
		got := updated.edit(image("2"), noPodAnnotation(hashKey), noAnnotation(recordKey)).stamp()
		updated.wantWarnings(1)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the stamp after a fault (-want +got):\n%s", diff)
		}
	})
	metrics, err := restamp.replica().Metrics(t.Context())
	must(t, err)
	// The API server admits a patch again if a controller has written meanwhile.
	if got := metrics.Sum("restamp_admissions_total", "reason", "fault"); got < 2 {
		t.Errorf("restamp counted %v faults, want one for each of the two writes", got)
	}

	created.awaitRecorded(db)
	ns.wantRollouts(rollouts{created: 0, updated: 1})
	ns.wantRolledBy(db, created, updated)
}

func TestNoInputRejectsAWrite(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	var admitted []*workload
	for name, input := range map[string]option{
		"garbled-record": annotation(recordKey, "{"),
		"null-record":    annotation(recordKey, "null"),
		"future-record":  annotation(recordKey, `{"v":99,"sources":7}`),
		"foreign-hash":   podAnnotation(hashKey, "copied from elsewhere"),
		"empty-list":     annotation(includeKey, ""),
		"slashes":        annotation(includeKey, "/ // secret/a/b/c secret/.. secret/%"),
		"unprintable":    annotation(includeKey, "secret/\x01 \u202e\"\\"),
		"long":           annotation(includeKey, strings.Repeat("x", 100_000)),
		"open-pattern":   annotation(excludeKey, "secret/["),
		"endless":        annotation(settleKey, "99999999999999999999h"),
	} {
		created := ns.deployment(name, envFrom(db), input).create()
		created.edit(image("2"), input)
		created.wantRolloutsSoFar(1)
		eventually(t, created.rolledOut)
		admitted = append(admitted, created)
	}
	ns.wantRolledBy(db, admitted...)
}

// The API server limits the size of all annotations together, and checks it after admission.
func TestRecordThatDoesNotFitRejectsNoWrite(t *testing.T) {
	const filler = "example.com/filler"
	ns := newNamespace(t)
	db := ns.secret("db").save()
	full := annotation(filler, strings.Repeat("x", apivalidation.TotalAnnotationSizeLimitB-len(filler)))
	web := ns.workload(statefulSet, "web", envFrom(db), byLabel(), full).create()
	web.wantWarnings(1)

	web.edit(noAnnotation(filler))
	web.awaitRecorded(db)
	web.wantRolledBy(db)
}

func TestObjectThatCannotBeDecodedIsAdmitted(t *testing.T) {
	web := newNamespace(t).deployment("web")
	object := web.manifest()
	must(t, unstructured.SetNestedField(object.Object, "no longer a list", "spec", "template", "spec", "containers"))
	sent := toJSON(t, object)

	if got := web.review(sent, nil); !bytes.Equal(got, sent) {
		t.Errorf("the webhook made it %s, want it untouched", got)
	}
	web.wantWarnings(1)
}

func TestFieldsNewerThanTheGoTypesSurvive(t *testing.T) {
	ns := newNamespace(t)
	web := ns.deployment("web", envFrom(ns.secret("db").save()))
	paths := [][]string{{"future"}, {"metadata", "future"}, {"spec", "future"}, {"spec", "template", "spec", "future"}}
	futuristic := func(value string) []byte {
		object := web.manifest()
		for _, path := range paths {
			must(t, unstructured.SetNestedField(object.Object, value, path...))
		}
		return toJSON(t, object)
	}

	created := web.review(futuristic("create"), nil)
	updated := web.review(futuristic("update"), created)
	for want, admitted := range map[string][]byte{"create": created, "update": updated} {
		if fromJSON[*manifest](t, admitted).hash() == "" {
			t.Errorf("the %s was not stamped: %s", want, admitted)
		}
		for _, path := range paths {
			if got, _, _ := unstructured.NestedString(fromJSON[map[string]any](t, admitted), path...); got != want {
				t.Errorf("the %s lost %s: %s", want, strings.Join(path, "."), admitted)
			}
		}
	}
}

func TestReinvocationChangesNothing(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db))
	admitTwice := func(object, old []byte) []byte {
		once := web.review(object, old)
		twice := web.review(once, old)
		if diff := cmp.Diff(fromJSON[map[string]any](t, once), fromJSON[map[string]any](t, twice)); diff != "" {
			t.Errorf("the object (-once +twice):\n%s", diff)
		}
		return twice
	}

	stored := admitTwice(toJSON(t, web.manifest()), nil)
	db.change()
	admitTwice(toJSON(t, web.manifest(image("2"))), stored)
}

func TestRefusedRolloutIsRetriedAndDelaysNoOther(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	frozen, web := ns.deployment("frozen", envFrom(db)).create(), ns.deployment("web", envFrom(db)).create()
	thaw := freeze(frozen)

	web.wantRolledBy(db)
	eventually(t, func() error {
		if !slices.ContainsFunc(ns.requests(), func(e cluster.AuditEvent) bool {
			return e.Name == frozen.name && e.Code == http.StatusUnprocessableEntity
		}) {
			return fmt.Errorf("restamp has not tried to roll %v", frozen)
		}
		return nil
	})
	frozen.wantRolloutsSoFar(0)
	if events := frozen.rolloutEvents(); len(events) != 0 {
		t.Errorf("%v has the Events %q, though it did not roll", frozen, events)
	}

	thaw()
	frozen.wantRollouts(1)
}

// freeze has a validating webhook refuse every update of the workload.
func freeze(w *workload) (thaw func()) {
	t, client := w.ns.t, suite.cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	t.Helper()
	freezer, stop := hook.Start(func(request *admissionv1.AdmissionRequest) (admissionv1.AdmissionResponse, error) {
		refusal := &metav1.Status{Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid}
		return admissionv1.AdmissionResponse{Allowed: request.Name != w.name, Result: refusal}, nil
	})
	t.Cleanup(stop)
	_, err := client.Create(t.Context(), &admissionregistrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: w.ns.name},
		Webhooks: []admissionregistrationv1.ValidatingWebhook{{
			Name:              "freeze.example.com",
			ClientConfig:      freezer,
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.ns.name}},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Update},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{w.kind.resource().Resource}},
			}},
			TimeoutSeconds:          new(int32(30)),
			SideEffects:             new(admissionregistrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	must(t, err)

	eventually(t, func() error {
		_, err := w.client().Patch(t.Context(), w.name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("the webhook is not in force"), err)
		}
		return nil
	})
	return func() {
		must(t, client.Delete(t.Context(), w.ns.name, metav1.DeleteOptions{}))
	}
}
