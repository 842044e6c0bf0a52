package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const reloadCall = "POST localhost:9090/-/reload"

func TestReloadInEachForm(t *testing.T) {
	ns, apps := newReloadingNamespace(t)
	admin, conf := ns.administrator(), ns.configMap("conf").save()
	calls := map[*workload]string{
		ns.deployment("plain", volume(conf), reloading(":9090/-/reload"), replicas(3)).create():                                      reloadCall,
		ns.workload(daemonSet, "secure", volume(conf), port("admin", 9443), reloading("GET https://localhost:admin/r?a=b")).create(): "GET localhost:9443/r?a=b",
		ns.workload(statefulSet, "exec", projected(conf), reloading(`exec psql -c "RELOAD;"`)).create():                              `app ["psql" "-c" "RELOAD;"]`,
	}
	files := ns.deployment("files", volume(conf), reloading("files")).create()
	pods := map[*workload][]corev1.Pod{files: files.livePods()}
	for w := range calls {
		w.awaitUp()
		pods[w] = w.livePods()
	}
	files.awaitUp()
	admin.awaitLines([]string{"explain", conf.ref()}, "deployment/plain reloads: in place", "statefulset/exec reloads")
	admin.awaitLines([]string{"explain", files.String()}, "a change reloads in place")
	awaitNextSecond()

	changed := time.Now()
	conf.change()
	apps.awaitCalls("plain", 1)
	if out, _, status := admin.run("audit", conf.ref(), "-n", ns.name); status != 1 || !strings.Contains(out, "Let the reload finish") {
		t.Errorf("audit exits with %d before the reload is confirmed:\n%s", status, out)
	}
	admin.awaitLines([]string{"explain", "deployment/plain"}, "pods have reloaded", "The reload, by pod:", "as a reload")
	admin.wantWait(0, []string{conf.ref()})

	for w, before := range pods {
		w.wantSamePods(before)
		w.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", conf.ref(), "reload it in place")
		w.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
	}
	for w, what := range calls {
		apps.wantConfirmed(w, what, changed)
	}
	apps.wantCalls("files", 0)
	wantText(t, files.livePods()[0].Annotations["restamp.io/reload-progress"], `"confirms":true`)
	wantText(t, strings.Join(files.events(corev1.EventTypeNormal, "RolloutProgressing"), ""), "1 of 1 pods have reloaded")
	if plain := apps.callsTo("plain"); len(plain) > 6 || plain[1].at.Sub(plain[0].at) < 2*time.Second {
		t.Errorf("got the calls %v, want one pod to go first, and at most two calls for each", plain)
	}
	if got := ns.private.sample("restamp_reload_calls_total", "result", "accepted"); got < 6 {
		t.Errorf("%v calls are counted as accepted, want one or two for each of six pods", got)
	}
	admin.ask("audit", conf.ref())
}

func TestRefusedReloadStopsAtTheFirstPod(t *testing.T) {
	var heard struct {
		sync.Mutex
		bytes.Buffer
	}
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		heard.Lock()
		defer heard.Unlock()
		_, _ = heard.ReadFrom(r.Body) // The test misses what does not arrive.
	}))
	t.Cleanup(chat.Close)
	urlFile := filepath.Join(t.TempDir(), "url")
	must(t, os.WriteFile(urlFile, []byte(chat.URL), 0o600))
	ns, apps := newReloadingNamespace(t, "extraArgs: [--notify-url-file="+urlFile+"]")
	admin, conf := ns.administrator(), ns.configMap("conf").save()
	cases := []struct {
		*workload
		answer answer
		want   string
	}{
		{ns.deployment("refuses", volume(conf), reloading(":9090/-/reload"), replicas(3)), replying("500"), "HTTP status 500"},
		{ns.deployment("redirects", volume(conf), reloading(":9090/-/reload"), replicas(2)), replying("307", "Location: "+chat.URL+"/"+appsSecret), "a redirect"},
		{ns.deployment("exits", volume(conf), reloading("exec nginx -s reload"), replicas(2)), replying("500"), "exited with status 3"},
	}
	pods := map[*workload][]corev1.Pod{}
	for _, tc := range cases {
		tc.create().awaitUp()
		pods[tc.workload] = tc.livePods()
		apps.answerWith(tc.workload, tc.answer)
	}

	conf.change()
	for _, tc := range cases {
		first := apps.awaitCalls(tc.name, 1)[0].pod
		tc.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", first, tc.want)
		admin.wantWait(1, []string{tc.String()}, "failed", first, tc.want)
		eventually(t, func() error {
			heard.Lock()
			defer heard.Unlock()
			if want := fmt.Sprintf(`"reload":true,"pod":%q`, first); !strings.Contains(heard.String(), want) {
				return fmt.Errorf("no notification has %s: %s", want, heard.String())
			}
			return nil
		})
	}
	ns.private.restart()
	ns.awaitDecisions(defaultSettle)
	for _, tc := range cases {
		apps.wantCalls(tc.name, 1)
		apps.answerWith(tc.workload, nil)
	}

	changed := time.Now()
	conf.change()
	admin.wantWait(0, []string{conf.ref()})
	for w, before := range pods {
		w.wantSamePods(before)
	}
	apps.wantConfirmed(cases[0].workload, reloadCall, changed)
	heard.Lock()
	defer heard.Unlock()
	wantNoText(t, heard.String(), appsSecret)
}

func TestPodThatTurnsUnreadyStopsTheReload(t *testing.T) {
	ns, apps := newReloadingNamespace(t)
	conf := ns.configMap("conf").save()
	web := ns.deployment("web", volume(conf), reloading(":9090/-/reload"), replicas(3)).create()
	web.awaitUp()
	pods, resume := web.livePods(), apps.hang(web)

	conf.change()
	first := apps.awaitCalls("web", 1)[0].pod
	ns.kubectl("patch", "pod/"+first, "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	resume()
	web.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", first+" has turned unready")
	ns.administrator().awaitState(web, "failed", "RolloutFailed")
	ns.awaitDecisions(defaultSettle)
	apps.wantCalls("web", 1)
	web.wantSamePods(pods)
}

func TestWhatNoReloadCanBringRolls(t *testing.T) {
	ns, apps := newReloadingNamespace(t, "pinning: {enabled: true}")
	suite.pinning.Store(ns.private.User(), true)
	conf, db, fixed := ns.configMap("conf").save(), ns.secret("db").save(), ns.secret("fixed").unwatched().save()
	how := reloading(":9090/-/reload")
	both := ns.deployment("both", volume(conf), env(db), how, annotation(holdKey, "true")).create()
	sameSource := ns.deployment("same", volume(conf), env(conf), volume(db), how).create()
	bySubPath := ns.deployment("sub", volume(conf, subPath), volume(ns.secret("other").save()), how).create()
	pinnedOne := ns.deployment("pinned", volume(conf), volume(fixed), pinned(), how).create()
	unwatched := ns.deployment("unwatched", volume(conf), env(fixed), how).create()
	for _, w := range []*workload{both, sameSource, bySubPath, pinnedOne, unwatched} {
		w.awaitUp()
	}
	admin := ns.administrator()
	admin.awaitLines([]string{"explain", conf.ref()}, "deployment/sub rolls", "deployment/pinned rolls", "deployment/unwatched reloads")

	fixed.change()
	conf.change()
	both.wantWaiting("hold")
	ns.wantRollouts(rollouts{sameSource: 1, bySubPath: 1, pinnedOne: 1, unwatched: 0})
	sameSource.edit(annotation(holdKey, "true"))
	db.change()
	both.edit(noAnnotation(holdKey))
	both.wantRollouts(1)
	// The reload has brought it the file, and not the variable that changed unwatched.
	unwatched.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
	admin.wantWait(1, []string{unwatched.String()}, "stale", fixed.ref())
	for _, name := range []string{"both", "same", "sub", "pinned"} {
		apps.wantCalls(name, 0)
	}
}

func TestUnusableReloadWarnsAndRolls(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	conf := ns.configMap("conf").save()
	off := ns.deployment("off", volume(conf), reloading("files")).create()
	off.wantWarning(reloadKey, "reload.enabled")

	ns.privateRelease().installWith(listed("namespaces", ns), "reload: {enabled: true}")
	all := []*workload{off}
	for name, tc := range map[string]struct{ how, want string }{
		"exec":  {"exec nginx -s reload", "reload.exec"},
		"host":  {"http://example.com/reload", "only the pod itself"},
		"typo":  {"filez", `write "files"`},
		"named": {":metrics/reload", "TCP port"},
	} {
		w := ns.deployment(name, volume(conf), reloading(tc.how)).create()
		w.wantWarning(reloadKey, tc.want)
		w.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", tc.want)
		all = append(all, w)
	}
	ns.wantRolledBy(conf, all...)
}

func TestReloadOutlastsWhatHappensMeanwhile(t *testing.T) {
	ns, apps := newReloadingNamespace(t)
	admin, conf, other := ns.administrator(), ns.configMap("conf").save(), ns.configMap("other").save()
	web := ns.deployment("web", volume(conf), reloading(":9090/-/reload"), replicas(2)).create()
	talker := ns.deployment("talker", volume(other), reloading(":9090/-/reload")).create()
	web.awaitUp()
	talker.awaitUp()
	// It matches the selector, and mounts the source.
	stranger := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "stranger", Labels: map[string]string{"app": "web"}}, Spec: *web.live().pod()}
	stranger.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: other.name, UID: other.saved.GetUID(), Controller: new(true)}}
	pods := suite.cluster.Client.CoreV1().Pods(ns.name)
	_, err := pods.Create(t.Context(), stranger, metav1.CreateOptions{})
	must(t, err)

	resume := apps.hang(web)
	conf.change()
	first := apps.awaitCalls("web", 1)[0].pod

	// An app that hangs keeps no other waiting, and neither does one that never stops talking.
	apps.answerWith(talker, func(pod string, out io.Writer) int {
		replying("200")(pod, out)
		for err := error(nil); err == nil; time.Sleep(time.Millisecond) {
			_, err = out.Write(bytes.Repeat([]byte(appsSecret), 1000))
			if t.Context().Err() != nil {
				break
			}
		}
		return 0
	})
	other.change()
	admin.awaitLines([]string{"status", talker.String()}, "1 of 1 pods have reloaded")
	apps.wantCalls("web", 1)
	apps.answerWith(talker, nil)

	ns.kubectl("delete", "pod/"+first)
	ns.private.restart()
	resume()
	apps.awaitCalls("web", 2)
	changed := time.Now()
	conf.change()
	web.edit(replicas(3))
	ns.private.handOver()
	admin.wantWait(0, []string{web.String(), talker.String()})

	stranger, err = pods.Get(t.Context(), stranger.Name, metav1.GetOptions{})
	must(t, err)
	if len(stranger.Annotations) > 0 {
		t.Errorf("another owner's pod has got the annotations %v", stranger.Annotations)
	}
	apps.wantCalls("stranger", 0)
	ns.kubectl("delete", "pod/stranger")
	apps.wantConfirmed(web, reloadCall, changed)
	web.wantRolloutsSoFar(0)
}

func TestHoldKeepsBackTheCallsOfAReload(t *testing.T) {
	ns, apps := newReloadingNamespace(t)
	admin, conf := ns.administrator(), ns.configMap("conf").save()
	web := ns.deployment("web", volume(conf), reloading(":9090/-/reload")).create()
	web.awaitUp()
	pods, resume := web.livePods(), apps.hang(web)
	conf.change()
	confirms := apps.awaitCalls("web", 1)[0].at.Add(syncPeriod)

	// The call that confirms the first change would give the app the second.
	web.edit(annotation(holdKey, "true"))
	conf.change()
	web.wantWaiting("hold")
	resume()
	time.Sleep(time.Until(confirms.Add(2 * time.Second)))
	ns.awaitDecisions(defaultSettle)
	apps.wantCalls("web", 1)

	changed := time.Now()
	admin.ask("roll", web.String())
	admin.wantWait(0, []string{web.String()})
	apps.wantConfirmed(web, reloadCall, changed)
	web.wantSamePods(pods)
}

func TestLiftingAHoldReloads(t *testing.T) {
	ns, apps := newReloadingNamespace(t)
	conf := ns.configMap("conf").save()
	web := ns.deployment("web", volume(conf), reloading(":9090/-/reload"), annotation(holdKey, "true")).create()
	web.awaitUp()
	pods := web.livePods()
	conf.change()
	web.wantWaiting("hold")

	// restamp sees this write before the controller has observed it.
	lifted := time.Now()
	web.edit(noAnnotation(holdKey))
	ns.administrator().wantWait(0, []string{web.String()})
	apps.wantConfirmed(web, reloadCall, lifted)
	web.wantSamePods(pods)
}

func TestUnreachablePodsRollInTheEnd(t *testing.T) {
	ns, apps := newReloadingNamespace(t)
	conf := ns.configMap("conf").save()
	deaf := ns.deployment("deaf", volume(conf), reloading(":1234/-/reload")).create()
	garbled := ns.deployment("garbled", volume(conf), reloading(":9090/-/reload")).create()
	dropped := ns.deployment("dropped", volume(conf), reloading(":9090/-/reload")).create()
	for _, w := range []*workload{deaf, garbled, dropped} {
		w.awaitUp()
	}
	apps.answerWith(garbled, func(_ string, out io.Writer) int { fmt.Fprintln(out, appsSecret); return 0 })
	apps.hang(dropped)

	conf.change()
	apps.awaitCalls("dropped", 1)
	dropped.edit(noAnnotation(reloadKey))
	// The second round of calls gets an Event of its own, so nothing slow comes before this.
	deaf.wantOneEvent(corev1.EventTypeWarning, "PodUnreachable", "could not be called")
	dropped.wantRollouts(1)
	apps.awaitCalls("garbled", 5)
	ns.wantRollouts(rollouts{deaf: 1, garbled: 1})
	deaf.wantOneEvent(corev1.EventTypeWarning, "ReloadAbandoned", "ordinary rollout")
	ns.administrator().wantWait(0, []string{conf.ref()})
	if calls := apps.callsTo("garbled"); len(calls) > 12 {
		t.Errorf("got the calls %v, want at most six in each round", calls)
	}
}
