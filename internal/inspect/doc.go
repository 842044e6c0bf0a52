// Package inspect works out how workloads stand: their state, what an edit of a source would do to them, and
// how their revisions differ. It has no client and no clock. Callers read the cluster, and pass what they have found.
//
// [Installations.Standing] says which installation serves a workload, and [Describe] turns that and the other
// [Facts] into a [Workload].
//
// The types with JSON tags are the output of -o json, which scripts depend on.
// Fields and values may be added. Any other change takes a new [Format].
package inspect

// Format is the version of the JSON output.
const Format = 1
