package faults

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/cluster"
)

// A store plays writes to one ConfigMap and its one Deployment. The ConfigMap's versions count from 1.
type store struct {
	*ledger
	web appsv1.Deployment
	// pod is the one that runs, and versions has the revision of each write to the ConfigMap.
	pod      *corev1.Pod
	versions []int64
	now      time.Time
}

// newStore has a pod that has run for a long time.
func newStore() *store {
	s := &store{ledger: newLedger()}
	s.clock = func() time.Time { return s.now }
	s.set("a", "").write("1", "h1", "k", 1).after(time.Hour)
	return s
}

func (s *store) after(d time.Duration) *store {
	s.now = s.now.Add(d)
	return s
}

// running is the status of a pod that has read the ConfigMap as it is now.
func running(l *ledger, ready corev1.ConditionStatus) corev1.PodStatus {
	now := l.sources[configMapNamed("config")].now
	text, _ := json.Marshal([]cluster.Read{{Source: "configmap/config", UID: types.UID(now.UID), ResourceVersion: now.RV}})
	return corev1.PodStatus{Conditions: []corev1.PodCondition{
		{Type: corev1.PodReady, Status: ready},
		{Type: cluster.ReadsCondition, Message: string(text)},
	}}
}

// start puts a new pod in the place of the last.
func (s *store) start(ready corev1.ConditionStatus) *store {
	s.remove("/registry/pods/" + appNamespace + "/web")
	template := s.web.Spec.Template.DeepCopy()
	s.pod = &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec, Status: running(s.ledger, ready)}
	s.pod.Name, s.pod.UID, s.pod.Labels = "web", types.UID(fmt.Sprint(s.revision)), map[string]string{podLabel: "web"}
	s.enter(s.revision+1, s.pod)
	return s
}

func (s *store) restart() *store { return s.start(corev1.ConditionTrue) }
func (s *store) warmUp() *store  { return s.start(corev1.ConditionFalse) }

func (s *store) evict() *store {
	s.pod.Status.Conditions = append(s.pod.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget})
	s.enter(s.revision+1, s.pod)
	return s.restart()
}

func (s *store) set(value, forImage string) *store {
	meta := metav1.ObjectMeta{Name: "config", UID: "uid", Annotations: map[string]string{forImageKey: forImage}}
	s.enter(s.revision+1, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"value": value}})
	s.versions = append(s.versions, s.revision)
	return s
}

// write also starts a pod, if the template is new.
func (s *store) write(image, hash, key string, recorded int) *store {
	s.stamp(image, hash, key, recorded)
	if s.pod != nil && idOf(s.pod.ObjectMeta, s.pod.Spec) == (templateID{hash, image, 1}) {
		return s
	}
	return s.restart()
}

// stamp stores the Deployment with a record of that key and version of the ConfigMap.
func (s *store) stamp(image, hash, key string, recorded int) *store {
	s.web.Name = "web"
	metav1.SetMetaDataAnnotation(&s.web.ObjectMeta, recordKey, fmt.Sprintf(`{"key":%q,"sources":[{"ref":"configmap/config","uid":"uid","rv":"%d"}]}`, key, s.versions[recorded-1]))
	s.web.Spec.Template.Annotations = map[string]string{hashKey: hash}
	from := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "config"}}
	s.web.Spec.Template.Spec.Containers = []corev1.Container{{Image: image, EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: from}}}}
	s.enter(s.revision+1, s.web.DeepCopy())
	return s
}

func (s *store) held() *store {
	s.web.Annotations[holdKey] = "true"
	return s
}

func TestLedger(t *testing.T) {
	for name, test := range map[string]struct {
		play         func(*store)
		stale, wrong int
		extras       []excuse
	}{
		"a change and its rollout":        {play: func(s *store) { s.set("b", "").write("1", "h2", "k", 2) }},
		"a release":                       {play: func(s *store) { s.set("b", "2").write("2", "h2", "k", 2) }},
		"no rollout":                      {play: func(s *store) { s.set("b", "") }, stale: 1},
		"a record in place of a rollout":  {play: func(s *store) { s.set("b", "").write("1", "h1", "k", 2) }, stale: 1},
		"a rollout for the same content":  {play: func(s *store) { s.set("a", "").write("1", "h2", "k", 2) }, extras: []excuse{noExcuse}},
		"two rollouts for one change":     {play: func(s *store) { s.set("b", "").write("1", "h2", "k", 1).write("1", "h3", "k", 2) }, extras: []excuse{noExcuse}},
		"a rollout under a hold":          {play: func(s *store) { s.set("b", "").held().write("1", "h2", "k", 2) }, extras: []excuse{noExcuse}},
		"a dropped hash":                  {play: func(s *store) { s.write("1", "", "k", 1) }, extras: []excuse{droppedHash}},
		"an unstamped release":            {play: func(s *store) { s.set("b", "2").write("2", "h1", "k", 1).write("2", "h2", "k", 2) }, extras: []excuse{missedAdmission}},
		"config ahead of its image":       {play: func(s *store) { s.set("b", "2").write("1", "h2", "k", 2) }, extras: []excuse{lateWorkload}},
		"another key":                     {play: func(s *store) { s.set("a", "").write("1", "h2", "other", 2) }, extras: []excuse{lostKey}},
		"a change that overtakes a patch": {play: func(s *store) { s.set("b", "").set("c", "").write("1", "h2", "k", 2).write("1", "h3", "k", 3) }, extras: []excuse{changedMeanwhile}},

		"a change just before the pod's read": {
			play: func(s *store) {
				s.set("b", "").stamp("1", "h2", "k", 2).set("c", "").restart().write("1", "h3", "k", 3)
			},
			extras: []excuse{readNewContent},
		},
		"a passing value":             {play: func(s *store) { s.set("b", "").set("a", "") }},
		"a pod keeps a passing value": {play: func(s *store) { s.set("b", "").restart().set("a", "") }, stale: 1},
		"a pod on a passing value is replaced": {
			play: func(s *store) { s.set("b", "").restart().set("a", "").write("1", "h2", "k", 3) },
		},
		"a rollout for a value that no pod can have read": {
			play:   func(s *store) { s.set("b", "").set("a", "").write("1", "h2", "k", 3) },
			extras: []excuse{noExcuse},
		},
		"a pod starts just before a passing value": {
			play:   func(s *store) { s.restart().after(time.Second).set("b", "").set("a", "").write("1", "h2", "k", 3) },
			extras: []excuse{startedNearChange},
		},
		"a pod starts some seconds before a write": {
			play:   func(s *store) { s.restart().after(5*time.Second).set("a", "").write("1", "h2", "k", 2) },
			extras: []excuse{unwatchedWrite},
		},
		"a record of what the pod has": {play: func(s *store) { s.set("b", "").restart().write("1", "h1", "k", 2) }},
		"an unready pod of a release is evicted": {
			play: func(s *store) { s.stamp("2", "h1", "k", 1).warmUp().set("b", "").evict().write("2", "h1", "k", 2) },
		},
		"a ready pod of a release is evicted": {
			play:  func(s *store) { s.write("2", "h1", "k", 1).set("b", "").evict().write("2", "h1", "k", 2) },
			wrong: 1,
		},
		"an unready pod of restamp's rollout is evicted": {
			play:  func(s *store) { s.set("b", "").stamp("1", "h2", "k", 2).warmUp().evict() },
			wrong: 1,
		},
		"current with a stale pod": {
			play:  func(s *store) { s.set("b", "").judgeStates(map[string]string{"web": "current"}, s.stalePods()) },
			stale: 1, wrong: 1,
		},
		"current as the stale pod goes": {play: func(s *store) {
			before := s.set("b", "").stalePods()
			s.write("1", "h2", "k", 2).judgeStates(map[string]string{"web": "current"}, before)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStore()
			test.play(s)
			unsettled, page := s.unsettled(), s.turnPage()
			var extras []excuse
			for _, x := range page.extras {
				extras = append(extras, x.excuse)
			}
			stale := page.mixes[everydayMix].missed
			if stale != test.stale || (unsettled != nil) != (test.stale > 0) || !slices.Equal(extras, test.extras) {
				t.Errorf("got %d stale (%v) and the extras %q, want %d and %q", stale, unsettled, extras, test.stale, test.extras)
			}
			if len(page.wrong) != test.wrong {
				t.Errorf("got the faults %v, want %d", page.wrong, test.wrong)
			}
		})
	}
}
