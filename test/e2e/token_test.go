package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/restamp/restamp/test/release"
)

// madeUpReviews are all the kinds of request by which a caller could ask about the source. The pod is of a pinned revision.
func madeUpReviews(s *source, pod corev1.Pod) map[string]*admissionv1.AdmissionRequest {
	ns, t := s.ns, s.ns.t
	t.Helper()
	raw := func(value any) runtime.RawExtension { return runtime.RawExtension{Raw: toJSON(t, value)} }
	review := func(kind metav1.GroupVersionKind, manager string, object, old any) *admissionv1.AdmissionRequest {
		request := &admissionv1.AdmissionRequest{
			UID: "made-up", Kind: kind, Namespace: ns.name, Name: "probe", Operation: admissionv1.Create, DryRun: new(true),
			Object: raw(object), Options: raw(metav1.UpdateOptions{FieldManager: manager}),
		}
		if old != nil {
			request.Operation, request.OldObject = admissionv1.Update, raw(old)
		}
		return request
	}

	apps := metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: string(deployment)}
	probe := ns.deployment("probe", envFrom(s))
	record := annotation(recordKey, fmt.Sprintf(`{"v":1,"key":"k","sources":[{"ref":%q,"digest":"d","watch":"yes"}]}`, s.ref()))
	stamped := probe.manifest(record, podAnnotation(hashKey, strings.Repeat("a", 32)))
	byPattern := probe.manifest(withoutLabel(annotation("secret.reloader.stakater.com/reload", ".*")))
	delete(pod.Labels, "restamp.io/pinned")
	return map[string]*admissionv1.AdmissionRequest{
		"create":    review(apps, "", probe.manifest(), nil),
		"pattern":   review(apps, "", byPattern, nil),
		"opt-in":    review(apps, "", probe.manifest(), probe.manifest(optedOut())),
		"replace":   review(apps, "", probe.manifest(), stamped),
		"release":   review(apps, "", probe.manifest(image("2")), stamped),
		"undo":      review(apps, "", probe.manifest(record, podAnnotation(hashKey, strings.Repeat("b", 32))), stamped),
		"wait":      review(apps, "restamp-check", stamped, stamped),
		"roll":      review(apps, "restamp-roll", stamped, stamped),
		"watcher":   review(apps, "restamp", probe.manifest(record, image("2")), stamped),
		"pod":       review(metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, "", pod, nil),
		"the check": review(metav1.GroupVersionKind{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}, "", metav1.PartialObjectMetadata{}, nil),
	}
}

// wantOnlyTheAPIServerServed asserts that no reply to another caller depends on a Secret, and that restamp works.
func (p *privateRelease) wantOnlyTheAPIServerServed() {
	ns, t := p.ns, p.ns.t
	t.Helper()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(pinKey, db.ref()), byLabel()).create()
	pod := web.livePods()[0]
	if name := db.nameIn(pod); name == db.name {
		t.Errorf("the pod %s is not pinned", pod.Name)
	}
	web.wantRolledBy(db)

	// The copy goes with the Secret, so that the pod's review has something to find out too.
	pod = web.livePods()[0]
	copied := db.nameIn(pod)
	pod.Spec = web.live().Spec.Template.Spec
	reviews := madeUpReviews(db, pod)
	token := webhookPath(t, p.name())
	replies := func(paths ...string) map[string][]byte {
		all := map[string][]byte{}
		for _, path := range paths {
			for name, request := range reviews {
				all[name+" at "+path] = postReview(t, p.name(), p.replica().WebhookAddr+path, request)
			}
		}
		return all
	}
	routes := []string{"/", "/mutate", "/pin", "/check", token[:len(token)-1], token + "0", token + "/mutate", "/" + strings.Repeat("0", 64)}
	refused := p.sample("restamp_admissions_total", "reason", "no-token")
	present, servedPresent := replies(routes...), replies(token)
	db.delete()
	ns.kubectl("delete", "secret", copied)
	absent, servedAbsent := replies(routes...), replies(token)

	for name, reply := range present {
		if !bytes.Equal(reply, absent[name]) || !fromJSON[admissionv1.AdmissionReview](t, reply).Response.Allowed {
			t.Errorf("%s: with the Secret, the reply is\n%s\nand without it\n%s", name, reply, absent[name])
		}
	}
	for _, name := range []string{"create", "pattern", "opt-in", "release", "wait", "pod"} {
		if at := name + " at " + token; bytes.Equal(servedPresent[at], servedAbsent[at]) {
			t.Errorf("%s tells nothing even with the token, so this test shows nothing: %s", name, servedPresent[at])
		}
	}
	if got := p.sample("restamp_admissions_total", "reason", "no-token") - refused; int(got) < len(present)+len(absent) {
		t.Errorf("the counter has risen by %v for %d calls", got, len(present)+len(absent))
	}
	wantNoText(t, p.logs(), token[1:])
}

func TestOnlyTheAPIServerLearnsAnything(t *testing.T) {
	t.Parallel()
	for _, mode := range []release.TLSMode{release.OwnSecret, release.SelfManaged} {
		for _, scope := range []string{"cluster", "namespaces"} {
			t.Run(string(mode)+" in "+scope, func(t *testing.T) {
				ns := newNamespace(t)
				restamp := ns.privateRelease()
				options := restamp.options(restamp.scoped(scope), pinning, modes("reloader"))
				options.TLS = mode
				suite.pinning.Store("system:serviceaccount:"+restamp.name()+":"+restamp.name(), true)
				restamp.deploy(options).start()
				restamp.wantOnlyTheAPIServerServed()
			})
		}
	}
}

// scoped is the line of values that confines the release to its namespace by Roles, or else by a selector alone.
func (p *privateRelease) scoped(scope string) string {
	if scope == "namespaces" {
		return listed("namespaces", p.ns)
	}
	return p.claimedOnly()
}

func (p *privateRelease) awaitPathOtherThan(old string) (path string) {
	t := p.ns.t
	t.Helper()
	eventually(t, func() error {
		if path = webhookPath(t, p.name()); path == old || path == "" {
			return errors.New("the webhook has no new path")
		}
		return nil
	})
	return path
}

func TestRotatedTokenMissesNoWorkload(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease()
	restamp.installWith(restamp.claimedOnly())
	restamp.start()
	old, probe := webhookPath(t, restamp.name()), ns.deployment("probe")

	must(t, restamp.secrets().Delete(t.Context(), tokenSecret(restamp.name()), metav1.DeleteOptions{}))
	stop := ns.stream(func() error {
		created, err := probe.client().Create(t.Context(), probe.manifest(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && created.GetAnnotations()[recordKey] == "" {
			return errors.New("a workload was admitted without a stamp")
		}
		return err
	})
	path := restamp.awaitPathOtherThan(old)
	ns.awaitDecisions(defaultSettle)
	stop()

	create := madeUpReviews(ns.secret("db").save(), corev1.Pod{})["create"]
	for _, replica := range restamp.replicas {
		for _, accepted := range []string{old, path} {
			if len(callReplica(t, restamp.name(), replica.WebhookAddr+accepted, create).Patch) == 0 {
				t.Errorf("a replica refuses the token, which is the old one: %t", accepted == old)
			}
		}
	}
	wantNoText(t, restamp.logs(), old[1:], path[1:])
}

func TestChartKeepsTheTokenAcrossUpgradesAndScopes(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease()
	restamp.installWith(restamp.claimedOnly())
	suite.stripped.Store(restamp.User(), true)
	path := webhookPath(t, restamp.name())
	for _, scope := range []string{"cluster", "namespaces", "namespaces"} {
		must(t, restamp.Upgrade(t.Context(), restamp.options(restamp.scoped(scope))))
		if webhookPath(t, restamp.name()) != path {
			t.Fatalf("an upgrade to the scope %s has changed the path", scope)
		}
	}
	restamp.restart()
	web, db := ns.consumer("web")
	web.wantRolledBy(db)
}

func TestCallsWithoutTheTokenAreHarmlessAndReported(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, admin := ns.privateRelease().install(), ns.administrator()
	web, db := ns.consumer("web")
	restamp.awaitSample(1, "restamp_admission_check_success")

	// Under namespaces, restamp has no right to put a path back.
	wrongToken := "/" + strings.Repeat("0", 64)
	restamp.editEntries(func(entry *registrationv1.MutatingWebhook) { entry.ClientConfig.Service.Path = &wrongToken })
	restamp.awaitSample(0, "restamp_admission_check_success")
	admin.awaitChecks("calls lack the webhook's token", map[string]string{"admission": "fault"})
	eventually(t, func() error {
		if !strings.Contains(restamp.logs(), "calls lack the webhook's token") {
			return errors.New("the log does not name the cause")
		}
		return nil
	})

	stamp := web.live().stamp()
	ns.kubectlWith(web.manifest(), "replace")
	if got := web.live().stamp(); got != stamp {
		t.Errorf("a replace has left %+v, want %+v", got, stamp)
	}
	web.wantRolledBy(db)

	restamp.editEntries(func(entry *registrationv1.MutatingWebhook) { entry.ClientConfig.Service.Path = nil })
	admin.awaitChecks("the path of labels.restamp.io", map[string]string{"admission": "fault"})
}

func TestTokenIsWrittenBackIntoAPathAndAURL(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease()
	restamp.installWith(restamp.claimedOnly())
	token := webhookPath(t, restamp.name())

	url := "https://" + restamp.replica().WebhookAddr + "/prefix"
	restamp.editEntries(func(entry *registrationv1.MutatingWebhook) {
		if entry.Name == "check.restamp.io" {
			entry.ClientConfig.Service, entry.ClientConfig.URL = nil, &url
		} else {
			entry.ClientConfig.Service.Path = nil
		}
	})
	if got := restamp.awaitPathOtherThan(""); got != token {
		t.Error("the token has changed")
	}
	if got := *webhookEntries(t, restamp.name())[1].ClientConfig.URL; got != url+token {
		t.Errorf("the URL is %s, want the token after %s", got, url)
	}
}

// editEntries changes each entry of the webhook configuration that has the token.
func (p *privateRelease) editEntries(edit func(*registrationv1.MutatingWebhook)) {
	t, client := p.ns.t, suite.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	t.Helper()
	configuration, err := client.Get(t.Context(), p.name(), metav1.GetOptions{})
	must(t, err)
	for i, entry := range configuration.Webhooks {
		if !strings.HasPrefix(entry.Name, "workloads") {
			edit(&configuration.Webhooks[i])
		}
	}
	_, err = client.Update(t.Context(), configuration, metav1.UpdateOptions{})
	must(t, err)
}
