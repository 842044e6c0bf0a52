package cluster

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
)

// retryPeriod is how often the simulated node looks again at a pod that it could not start or remove.
const retryPeriod = time.Second

// A Simulation adjusts the simulated node. With the zero value its clock is right, and a pod is ready as it starts.
type Simulation struct {
	// Skew says how far the node's clock is ahead now. It may be negative.
	Skew func() time.Duration
	// WarmsUp keeps a pod that has started from turning ready, for as long as it says so.
	WarmsUp func(*corev1.Pod) bool
	// CrashesOn, unless it is empty, makes a container crash for as long as it would start with that value.
	CrashesOn string
	// ReportsReads has the node note in each pod what it started with. See [ReadsOf].
	ReportsReads bool
}

func (s Simulation) now() metav1.Time {
	if s.Skew == nil {
		return metav1.Now()
	}
	return metav1.NewTime(time.Now().Add(s.Skew()))
}

// simulateKubelet starts and removes the pods of the simulated node until ctx ends. kwok cannot do that
// as a kubelet does: it knows nothing of a pod's config, and it would delete a pod by its name alone.
func (c *Cluster) simulateKubelet(ctx context.Context) {
	// After a failure, the next resync tries again. Each write names the very pod, and so spares its successor.
	sync := func(object any) {
		switch pod, _ := object.(*corev1.Pod); {
		case pod.DeletionTimestamp != nil:
			go c.removePod(ctx, pod)
		case pod.Status.Phase == corev1.PodPending, isUnreadyFor(pod, crashing):
			go c.startPod(ctx, pod.DeepCopy())
		case isUnreadyFor(pod, warmingUp) && !c.simulation.WarmsUp(pod):
			go c.reportStatus(ctx, pod.DeepCopy(), "")
		}
	}
	onNode := fields.OneTermEqualSelector("spec.nodeName", nodeName)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.Client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, onNode),
		ObjectType:    &corev1.Pod{},
		ResyncPeriod:  retryPeriod,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: sync, UpdateFunc: func(_, object any) { sync(object) }},
	})
	informer.RunWithContext(ctx)
}

func (c *Cluster) removePod(ctx context.Context, pod *corev1.Pod) {
	if c.budgetAwaits(ctx, pod) {
		return
	}
	options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	_ = c.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
}

// budgetAwaits reports whether a disruption budget has yet to see that an evicted pod is going. A real pod takes long
// enough for that. If a successor of the same name came first, the budget would not count it for two minutes.
func (c *Cluster) budgetAwaits(ctx context.Context, pod *corev1.Pod) bool {
	evicted := func(condition corev1.PodCondition) bool { return condition.Type == corev1.DisruptionTarget }
	if !slices.ContainsFunc(pod.Status.Conditions, evicted) {
		return false
	}
	budgets, err := c.Client.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return true
	}
	for _, budget := range budgets.Items {
		if _, awaited := budget.Status.DisruptedPods[pod.Name]; awaited {
			return true
		}
	}
	return false
}

// The reasons for which a pod is not ready.
const (
	lacksConfig = "LacksConfig"
	warmingUp   = "WarmingUp"
	crashing    = "CrashLoopBackOff"
)

func isUnreadyFor(pod *corev1.Pod, reason string) bool {
	return pod.Status.Phase == corev1.PodRunning &&
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == reason })
}

// startPod reports the pod as running or, while config that it requires is missing, as not ready.
func (c *Cluster) startPod(ctx context.Context, pod *corev1.Pod) {
	config, complete := c.readConfig(ctx, pod)
	crashes := c.simulation.CrashesOn != "" && slices.Contains(config.values, c.simulation.CrashesOn)
	restarts := isUnreadyFor(pod, crashing)
	if restarts && crashes {
		return
	}
	now := c.simulation.now()
	isNew := pod.Status.StartTime == nil
	if isNew {
		pod.Status.StartTime = &now
	}
	if !complete {
		if isNew {
			c.reportStatus(ctx, pod, lacksConfig)
		}
		return
	}

	pod.Status.Phase = corev1.PodRunning
	pod.Status.InitContainerStatuses = startedContainers(pod.Spec.InitContainers, true, now)
	pod.Status.ContainerStatuses = startedContainers(pod.Spec.Containers, false, now)
	for i := range pod.Status.ContainerStatuses {
		if restarts {
			pod.Status.ContainerStatuses[i].RestartCount = 1
		}
	}
	if c.simulation.ReportsReads {
		setCondition(pod, conditionOf(config.reads))
	}
	unreadyFor := ""
	if crashes {
		unreadyFor = crashing
	} else if c.simulation.WarmsUp != nil && c.simulation.WarmsUp(pod) {
		unreadyFor = warmingUp
	}
	c.reportStatus(ctx, pod, unreadyFor)
}

// reportStatus writes the status of a pod, which is ready unless there is a reason.
func (c *Cluster) reportStatus(ctx context.Context, pod *corev1.Pod, unreadyFor string) {
	ready := corev1.ConditionTrue
	if unreadyFor != "" {
		ready = corev1.ConditionFalse
	}
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].Ready = unreadyFor == ""
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized} {
		setCondition(pod, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: *pod.Status.StartTime})
	}
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		setCondition(pod, corev1.PodCondition{Type: kind, Status: ready, Reason: unreadyFor, LastTransitionTime: c.simulation.now()})
	}
	_, _ = c.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
}

func setCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	others := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	pod.Status.Conditions = slices.Concat(others, []corev1.PodCondition{condition})
}

func startedContainers(containers []corev1.Container, areInit bool, now metav1.Time) (statuses []corev1.ContainerStatus) {
	for _, container := range containers {
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: true}
		if isSidecar := container.RestartPolicy != nil; areInit && !isSidecar {
			status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}
		} else {
			status.Started = new(true)
			status.State.Running = &corev1.ContainerStateRunning{StartedAt: now}
		}
		statuses = append(statuses, status)
	}
	return statuses
}
