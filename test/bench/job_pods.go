package bench

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/process"
)

const (
	podsRatio       = 1.05
	podsPerStranger = 10

	auditor      = "auditor"
	auditLimitMB = 150
	// auditPage is how many objects restamp audit lists at a time. auditOverhead allows for
	// the last page of each kind, for the kinds that have no object, and for discovery.
	auditPage     = 250
	auditOverhead = 15
)

func podsJob(ctx context.Context, s *session, job *report.Job) error {
	own, strangers := apps("app", s.count(100)), apps("stranger", s.count(2000))
	for _, a := range strangers {
		for i := range a.sources {
			a.sources[i].unlabelled = true
		}
	}
	job.Work = fmt.Sprintf("%d workloads, then %d running pods of %d Deployments that have not opted in, then a restart among them. "+
		"restamp audit -A then looks at those pods, before and after their ConfigMaps and Secrets have all changed.",
		len(own), len(strangers)*podsPerStranger, len(strangers))

	return s.onPlane(ctx, func(ctx context.Context, p *plane) error {
		flood := func(ctx context.Context, p *plane) error { return p.runStrangers(ctx, strangers) }
		peaks, err := p.crowd(ctx, []subject{restamp(restampConfig{})}, own, flood)
		if err != nil {
			return err
		}
		quiet := peaks[0].quiet
		peakRows(job, ", quiet").add(report.Restamp, quiet)
		peakRows(job, " among the pods").add(report.Restamp, peaks[0].crowded).resident.AtMostTimes(podsRatio, quiet.resident, "quiet")

		if err := p.instances[0].measureOrdinaryChange(ctx, job); err != nil {
			return err
		}
		return p.measureAudits(ctx, job, strangers)
	})
}

// measureOrdinaryChange rolls a workload whose release is over.
func (in *instance) measureOrdinaryChange(ctx context.Context, job *report.Job) error {
	ordinary := apps("ordinary", 1)
	if err := errors.Join(in.deploy(ctx, ordinary), in.awaitIdle(ctx)); err != nil {
		return err
	}
	requests, err := in.requestsThroughRollout(ctx, time.Now(), only(secret, ordinary))
	if err == nil {
		const measure = "Requests for pods or revisions, for an ordinary change"
		job.Row(measure, report.Count).Add(in.name, countIf(requests, asksForPods)).Exactly(0)
	}
	return err
}

func asksForPods(e cluster.AuditEvent) bool {
	return slices.Contains([]string{"pods", "replicasets", "controllerrevisions"}, e.Resource)
}

// runStrangers stands in for the controllers and the nodes.
func (p *plane) runStrangers(ctx context.Context, all []app) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "stranger"}}
	if _, err := p.client.CoreV1().ServiceAccounts(namespace).Create(ctx, account, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := p.createSources(ctx, sourcesOf(all)); err != nil {
		return err
	}
	return inParallel(ctx, writers, all, func(ctx context.Context, a app) error {
		set, err := p.createStranger(ctx, a, account.Name)
		for i := 0; err == nil && i < podsPerStranger; i++ {
			err = p.runPod(ctx, set, i)
		}
		return err
	})
}

// createStranger creates a Deployment that has not opted in, and returns its ReplicaSet.
func (p *plane) createStranger(ctx context.Context, a app, account string) (*appsv1.ReplicaSet, error) {
	d := a.deployment()
	d.Spec.Template.Spec.ServiceAccountName = account
	d, err := p.client.AppsV1().Deployments(namespace).Create(ctx, d, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	owner := metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))
	return p.client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: d.Name + "-1", OwnerReferences: []metav1.OwnerReference{*owner}},
		Spec:       appsv1.ReplicaSetSpec{Selector: d.Spec.Selector, Template: d.Spec.Template},
	}, metav1.CreateOptions{})
}

func (p *plane) runPod(ctx context.Context, set *appsv1.ReplicaSet, ordinal int) error {
	owner := metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Name = fmt.Sprint(set.Name, "-", ordinal)
	pod.OwnerReferences = []metav1.OwnerReference{*owner}
	pod.Spec.NodeName = fmt.Sprint("node-", ordinal)
	pod, err := p.client.CoreV1().Pods(namespace).Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return err
	}

	now := metav1.Now()
	pod.Status.Phase = corev1.PodRunning
	pod.Status.StartTime = &now
	for _, kind := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	for _, c := range pod.Spec.Containers {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: true, State: running})
	}
	_, err = p.client.CoreV1().Pods(namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

func (p *plane) measureAudits(ctx context.Context, job *report.Job, strangers []app) error {
	kubeconfig, err := p.authorize(ctx, auditor)
	if err != nil {
		return err
	}
	// Beside the pods, an app has a Deployment, a ReplicaSet and two sources.
	objects := len(strangers)*(podsPerStranger+4) + p.count(100)*3
	measure := func(suffix string, wantFresh func(int) bool) error {
		run, err := p.audit(ctx, kubeconfig)
		if err != nil {
			return err
		}
		if s := run.Summary; s.Pods != len(strangers)*podsPerStranger || s.Workloads != len(strangers) || !wantFresh(s.Fresh) {
			return fmt.Errorf("the audit%s counted %+v", suffix, s)
		}
		job.Row("Requests of the audit"+suffix, report.Count).Add(report.Restamp, run.requests).AtMost(float64(objects/auditPage + auditOverhead))
		job.Row("Peak resident memory of the audit"+suffix, report.MB).Add(report.Restamp, run.peak.resident).AtMost(auditLimitMB)
		job.Row("Time of the audit"+suffix, report.Seconds).Add(report.Restamp, run.took.Seconds())
		return nil
	}

	// The first pods may be of the same second as their sources.
	if err := measure("", func(fresh int) bool { return fresh > 0 || p.Scale < 1 }); err != nil {
		return err
	}
	if _, err := p.change(ctx, strangers); err != nil {
		return err
	}
	return measure(", with no pod fresh", func(fresh int) bool { return fresh == 0 })
}

// An auditRun is what one restamp audit -A has counted, and what it has cost.
type auditRun struct {
	Summary   struct{ Pods, Workloads, Fresh int }
	Unchecked []string

	requests float64
	peak     memory
	took     time.Duration
}

func (p *plane) audit(ctx context.Context, kubeconfig string) (run auditRun, err error) {
	var complaints bytes.Buffer
	cmd := process.Command(ctx, p.product.Path, "audit", "-A", "-o", "json", "--kubeconfig", kubeconfig)
	cmd.Stderr = &complaints
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return run, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return run, err
	}
	sampler := sampleMemory(ctx, cmd.Process.Pid)
	defer sampler.stop()

	// It prints last, and a long report keeps it waiting for this reader. A short one adds nothing to the peak.
	out := bufio.NewReader(stdout)
	_, _ = out.Peek(1)
	run.peak = sampler.last()
	text, readErr := io.ReadAll(out)
	_ = cmd.Wait() // It exits with 1 for any finding. A failure leaves no report.
	run.took = time.Since(began)
	if err := errors.Join(readErr, json.Unmarshal(text, &run)); err != nil || len(run.Unchecked) > 0 {
		return run, errors.Join(fmt.Errorf("the audit failed: %s", strings.TrimSpace(complaints.String())), err)
	}

	// The API server logs a request just after answering it.
	if err := pause(ctx, idleTime); err != nil {
		return run, err
	}
	events, err := p.cluster.Audit()
	run.requests = countIf(events, func(e cluster.AuditEvent) bool {
		return strings.HasSuffix(e.User, ":"+auditor) && !e.Time.Before(began)
	})
	if err == nil && (run.requests == 0 || run.peak == memory{}) {
		err = errors.New("the audit's requests or its memory went unmeasured")
	}
	return run, err
}
