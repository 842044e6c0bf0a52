package audit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// An Audit takes in sources, then workloads and controllers, then pods, and at last gives one report.
type Audit struct {
	selection Selection

	sources   map[api.Ref]*sourceFacts
	workloads map[inspect.Name]*workloadFacts
	// controllers has the controller of each ReplicaSet and Job.
	controllers map[types.UID]owner
	// recorded has what all the records say of each source, and changes what changesTo has made of that.
	recorded map[api.Ref][]*recordedUse
	changes  map[selectedKeys]change
	// unlisted says why a kind could not be listed.
	unlisted map[Listing]string

	// These are for immutable sources, which are the keys of holders.
	holders      pods.Holders
	holderCounts map[nodeSource]int
	nameReused   map[api.Ref]bool
	deferred     []observation

	groups   map[groupKey]*group
	standing map[inspect.Name]standing
	podCount int

	unchecked      map[string]bool
	absentOptional map[api.Ref]bool
	csiOwners      map[inspect.Name]bool
}

// New returns an audit that has taken in nothing.
func New(selection Selection) *Audit {
	return &Audit{
		selection:      selection,
		sources:        map[api.Ref]*sourceFacts{},
		workloads:      map[inspect.Name]*workloadFacts{},
		controllers:    map[types.UID]owner{},
		recorded:       map[api.Ref][]*recordedUse{},
		changes:        map[selectedKeys]change{},
		unlisted:       map[Listing]string{},
		holders:        pods.Holders{},
		holderCounts:   map[nodeSource]int{},
		nameReused:     map[api.Ref]bool{},
		groups:         map[groupKey]*group{},
		standing:       map[inspect.Name]standing{},
		unchecked:      map[string]bool{},
		absentOptional: map[api.Ref]bool{},
		csiOwners:      map[inspect.Name]bool{},
	}
}

// An observation is all that is kept of a consumer.
type observation struct {
	judgement
	source api.Ref
	keys   source.KeySet
	via    source.Via
	owner  inspect.Name
	// workload may be nil.
	workload             *workloadFacts
	pod, node, container string
	terminating          bool
	// vouchedFor is whether the pod's own record is about the live source, and so knows of any node that has another.
	vouchedFor bool
}

// AddPod judges each use by each of the pod's containers.
func (a *Audit) AddPod(full *corev1.Pod) {
	pod := pods.Of(full)
	if len(pod.Containers) == 0 {
		return
	}
	a.noteHolder(full)
	l := a.lineageOf(full)
	if a.selection.takesAllOf(l) && slices.ContainsFunc(full.Spec.Volumes, isSecretsStore) {
		a.csiOwners[l.top] = true
	}

	consumes := false
	for _, container := range pod.Containers {
		for _, use := range container.Uses {
			c := consumer{pod: pod, lineage: l, container: container, use: use}
			if original, pinned := a.original(pod, use.Ref); pinned && !slices.Contains(a.selection.Sources, use.Ref) {
				c.use.Ref = original
				c.pinned = true
			}
			if a.selection.takes(l, c.use) {
				consumes = true
				a.addConsumer(c)
			}
		}
	}
	if consumes {
		a.podCount++
		a.noteUnlistedOwners(l)
	}
}

func isSecretsStore(volume corev1.Volume) bool {
	return volume.CSI != nil && volume.CSI.Driver == "secrets-store.csi.k8s.io"
}

func (a *Audit) addConsumer(c consumer) {
	s, exists := a.sources[c.use.Ref]
	if !exists && a.noteIfUnlisted(c.use.Namespace, c.use.Kind.String()) {
		a.worsen(c.lineage.top, unchecked)
		return
	}

	o := observation{
		judgement:   a.judge(c),
		source:      c.use.Ref,
		keys:        c.use.Keys,
		via:         c.use.Via,
		owner:       c.lineage.top,
		workload:    c.lineage.workload,
		pod:         c.pod.Name,
		node:        c.pod.Node,
		container:   c.container.Name,
		terminating: c.pod.Terminating,
	}
	if !exists || c.pinned || !a.mayBeCached(o.source) {
		a.file(o)
		return
	}
	stamped := a.stampedUse(c.pod, c.lineage.workload, c.use)
	o.vouchedFor = stamped != nil && stamped.entry.Version == s.Version
	a.deferred = append(a.deferred, o)
}

// Report ends the audit.
func (a *Audit) Report() *Report {
	for _, o := range a.deferred {
		o.judgement = a.judgeByNode(o)
		a.file(o)
	}
	a.deferred = nil

	r := &Report{
		Format:     inspect.Format,
		Namespace:  a.selection.Namespace,
		Summary:    a.summary(),
		Sources:    a.sourceReports(),
		Unchecked:  a.uncheckedNotes(),
		NotCovered: a.notCovered(),
	}
	r.Pass = len(r.Sources) == 0 && len(r.Unchecked) == 0
	return r
}
