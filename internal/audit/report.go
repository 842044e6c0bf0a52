// Package audit answers which running containers may still have old content of a ConfigMap or Secret.
//
// It goes by pods, so it covers every owner and none, and it needs no installation of restamp. It takes values and
// returns values: internal/cli/audit does the reading. Pods pass through one at a time, and only those are kept that
// may not be fresh.
package audit

import (
	"time"

	"github.com/restamp/restamp/internal/inspect"
)

// A Report is the answer of restamp audit.
type Report struct {
	Format int `json:"format"`
	// Namespace is empty for all, and for several.
	Namespace string `json:"namespace,omitempty"`
	// Pass is whether there is no finding, and nothing unchecked.
	Pass    bool    `json:"pass"`
	Summary Summary `json:"summary"`
	// Sources are those that have a finding.
	Sources []SourceReport `json:"sources"`
	// Unchecked is what could not be read. NotCovered is what no audit can judge, and does not prevent a pass.
	Unchecked  []string `json:"unchecked"`
	NotCovered []string `json:"notCovered"`
}

// A Summary counts what consumes the audited sources. A pod without an owner counts as a workload.
type Summary struct {
	Pods      int `json:"pods"`
	Workloads int `json:"workloads"`

	// Each workload counts once more, in the first of these that fits one of its containers.
	Stale   int `json:"stale"`
	InDoubt int `json:"inDoubt"`
	// Refreshed are in doubt about volumes that the kubelet refreshes.
	Refreshed int `json:"refreshed"`
	// SameSecond are in doubt for the reason of that name.
	SameSecond int `json:"sameSecond"`
	Unchecked  int `json:"unchecked"`
	Fresh      int `json:"fresh"`
}

// A SourceReport has the findings about one source.
type SourceReport struct {
	inspect.Name
	// Written is when a manager of its data last wrote to it. It is zero if the source is missing.
	Written  time.Time `json:"written,omitzero"`
	Findings []Finding `json:"findings"`
}

// A Finding is about those pods of one owner that are not fresh for the same reason.
type Finding struct {
	// Owner is the workload, or else the pod itself.
	Owner   inspect.Name `json:"owner"`
	Verdict Verdict      `json:"verdict"`
	Reason  Reason       `json:"reason"`
	Message string       `json:"message"`
	// Refreshed is whether the kubelet brings the files up to date, so that only the app may be behind.
	Refreshed   bool        `json:"refreshed,omitempty"`
	Via         []Via       `json:"via"`
	Terminating bool        `json:"terminating,omitempty"`
	Pods        []PodReport `json:"pods"`
	// Remedy says what mends it. Command is empty if no one command does.
	Remedy  string          `json:"remedy"`
	Command inspect.Command `json:"command,omitempty"`
}

// A PodReport names the containers of a pod that a finding is about.
type PodReport struct {
	Name       string   `json:"name"`
	Node       string   `json:"node"`
	Containers []string `json:"containers"`
}

// A Verdict is that of a finding.
type Verdict string

// The verdicts.
const (
	Stale   Verdict = "stale"
	InDoubt Verdict = "in-doubt"
)

// A Via is a way in which a container consumes a source.
type Via string

// The ways.
const (
	Variable Via = "env"
	SubPath  Via = "subPath"
	Volume   Via = "volume"
)

// A Reason is why containers are not fresh.
type Reason string

// The reasons. message.go words each.
const (
	// Changed and PassingValue come from a record, and Written, SameSecond and Undated from the source's metadata.
	Changed      Reason = "changed"
	PassingValue Reason = "passing-value"
	Written      Reason = "written"
	SameSecond   Reason = "same-second"
	Undated      Reason = "undated"
	// Missing is for a source that does not exist.
	Missing Reason = "missing"
	// Pinned is for a pod that names a copy in place of the source.
	Pinned Reason = "pinned"
	// CachedOnNode and NameReused are for an immutable source that has replaced another. The first
	// means that the node still has a pod from before, or that a record names it. The second has no such sign.
	CachedOnNode Reason = "cached-on-node"
	NameReused   Reason = "name-reused"
)
