package workload

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// jobSpec and jobStatus have the fields that only a Job or CronJob has.
type jobSpec struct {
	Suspend           bool                      `json:"suspend"`
	ConcurrencyPolicy batchv1.ConcurrencyPolicy `json:"concurrencyPolicy"`
}

type jobStatus struct {
	// Active is a CronJob's list of its running Jobs. A Job has a number here.
	Active []json.RawMessage `json:"active"`
}

// onChange reads restamp.io/on-change.
func (o *Object) onChange(modes Modes) (runs, set bool, err error) {
	switch strings.ToLower(strings.TrimSpace(o.setting(api.OnChangeAnnotation, modes))) {
	case "":
		return false, false, nil
	case "none":
		return false, true, nil
	case "run":
		return true, true, nil
	}
	return false, true, errors.New(`write "run" or "none"`)
}

// jobEnrolment narrows an opt-in. Charts label everything, and a Job that runs unasked can do harm, so it has to ask.
func (o *Object) jobEnrolment(optIn Enrolment, terms Terms) Enrolment {
	runs, set, err := o.onChange(terms.Modes)
	byPeer := slices.ContainsFunc(terms.Peers, func(peer Peer) bool { return peer.RunsJobs(o, terms) })
	switch {
	case metav1.GetControllerOfNoCopy(&o.Metadata) != nil && !o.Kind.IsCronJob():
		// Its owner decides when it runs.
		return Out
	case err != nil:
		return Unclear
	case runs, !set && byPeer:
		return optIn
	}
	return Out
}

func (v *View) addJob(o *Object, modes Modes) {
	runs, _, err := o.onChange(modes)
	v.readable(api.OnChangeAnnotation, o.setting(api.OnChangeAnnotation, modes), err)
	switch {
	case o.Kind.IsCronJob():
		v.Busy = o.Spec.Suspend || o.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(o.Status.Active) > 0
	case o.Kind.RunsJobs():
		v.Busy = v.Progress.Phase == Rolling && v.Record.LastRollout().Job != api.JobWanted
	case runs:
		v.complain(setting.Ineffective(api.OnChangeAnnotation, "it belongs on a Job or CronJob"))
	}
}

// jobProgress is that of the Job itself, until restamp has run a copy.
func jobProgress(o *Object) Progress {
	is := func(kind batchv1.JobConditionType) bool {
		return slices.ContainsFunc(o.Status.Conditions, func(c condition) bool {
			return c.Type == string(kind) && c.Status == "True"
		})
	}
	switch record, _ := o.Record(); {
	case !record.LastRollout().At.IsZero(), is(batchv1.JobComplete):
		return recordedProgress(o)
	case is(batchv1.JobFailed):
		return Progress{Phase: Failed, SelfTimed: true}
	}
	return Progress{Phase: Rolling, SelfTimed: true}
}

// JobName names the Job of a rollout. Every leader arrives at the same name, so only one can create it.
func (v *View) JobName(rollout api.Rollout) string {
	// A Job's name must fit a label, with room for the index of its pods. The checksum tells long names apart.
	const longestStem = 42
	stem := v.Name
	if len(stem) > longestStem {
		sum := uint32(checksum([]byte(stem))) //nolint:gosec // Any 32 bits will do.
		stem = fmt.Sprintf("%s-%08x", strings.TrimRight(stem[:longestStem-9], "."), sum)
	}
	return stem + "-" + strconv.FormatInt(rollout.At.UnixMilli(), 36)
}
