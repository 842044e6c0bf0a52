package node

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/restamp/restamp/test/guest"
	"github.com/restamp/restamp/test/process"
)

const (
	// patience bounds every wait. It is far beyond what the node needs.
	patience = 5 * time.Minute
	appPort  = 8080
)

//go:embed testdata/app.sh
var appScript string

// await polls slowly, since the control plane shares this machine's cores with the node.
func await(ctx context.Context, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, time.Second, patience, true, func(context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", err, last)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A namespace belongs to one test.
type namespace struct {
	t    *testing.T
	name string
}

func newNamespace(t *testing.T) *namespace {
	t.Helper()
	created, err := suite.Client.CoreV1().Namespaces().
		Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		if t.Failed() {
			t.Log(diagnosis(ctx, created.Name))
		}
		must(t, suite.Client.CoreV1().Namespaces().Delete(ctx, created.Name, metav1.DeleteOptions{}))
	})
	return &namespace{t, created.Name}
}

func (ns *namespace) eventually(check func(context.Context) error) {
	ns.t.Helper()
	must(ns.t, await(ns.t.Context(), check))
}

func (ns *namespace) kubectl(args ...string) {
	ns.t.Helper()
	must(ns.t, process.Run(suite.Kubectl(ns.t.Context(), append([]string{"--namespace", ns.name}, args...)...)))
}

func (ns *namespace) restamp(args ...string) (string, error) {
	return suite.checkout.run(ns.t.Context(), append(args, "--namespace", ns.name)...)
}

// wantRefusal runs a command that must answer no, and returns what it printed.
func (ns *namespace) wantRefusal(args ...string) string {
	ns.t.Helper()
	out, err := ns.restamp(args...)
	if exit, ran := errors.AsType[*exec.ExitError](err); !ran || exit.ExitCode() != 1 {
		ns.t.Fatalf("restamp %v: got %v, want the exit status 1\n%s", args, err, out)
	}
	return out
}

// values are the keys of a source, or the variables and files of an app.
type values map[string]string

func watched() map[string]string { return map[string]string{"restamp.io/watch": "true"} }

func (ns *namespace) setSecret(name string, data values) {
	ns.t.Helper()
	secret := corev1apply.Secret(name, ns.name).WithLabels(watched()).WithStringData(data)
	_, err := suite.Client.CoreV1().Secrets(ns.name).Apply(ns.t.Context(), secret, metav1.ApplyOptions{FieldManager: "test", Force: true})
	must(ns.t, err)
}

func (ns *namespace) setConfigMap(name string, data values) {
	ns.t.Helper()
	configMap := corev1apply.ConfigMap(name, ns.name).WithLabels(watched()).WithData(data)
	_, err := suite.Client.CoreV1().ConfigMaps(ns.name).Apply(ns.t.Context(), configMap, metav1.ApplyOptions{FieldManager: "test"})
	must(ns.t, err)
}

// An option edits an app's manifest.
type option func(*appsv1.Deployment)

func container(d *appsv1.Deployment) *corev1.Container { return &d.Spec.Template.Spec.Containers[0] }

// password is the variable APP_PASSWORD, from the key password of the Secret.
func password(secret string) option {
	ref := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: "password"}
	return func(d *appsv1.Deployment) {
		container(d).Env = append(container(d).Env, corev1.EnvVar{Name: "APP_PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: ref}})
	}
}

// volume mounts the ConfigMap in the folder /config/NAME: all of it or, with a subPath, that one key.
func volume(configMap, subPath string) option {
	source := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMap}}
	mount := corev1.VolumeMount{Name: configMap, MountPath: "/config/" + configMap + "/" + subPath, SubPath: subPath}
	return func(d *appsv1.Deployment) {
		pod := &d.Spec.Template.Spec
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: configMap, VolumeSource: corev1.VolumeSource{ConfigMap: source}})
		container(d).VolumeMounts = append(container(d).VolumeMounts, mount)
	}
}

func annotation(key, value string) option {
	return func(d *appsv1.Deployment) { metav1.SetMetaDataAnnotation(&d.ObjectMeta, key, value) }
}

func image(name string) option {
	return func(d *appsv1.Deployment) { container(d).Image = name }
}

func notOptedIn(d *appsv1.Deployment) { d.Labels = nil }

// An app is a Deployment of one pod. By default it has opted in.
type app struct {
	*namespace
	// manifest has nothing of restamp's in it.
	manifest *appsv1.Deployment
}

func (ns *namespace) deploy(name string, options ...option) *app {
	ns.t.Helper()
	d := deployment(name, options...)
	_, err := suite.Client.AppsV1().Deployments(ns.name).Create(ns.t.Context(), d, metav1.CreateOptions{})
	must(ns.t, err)
	return &app{ns, d}
}

func deployment(name string, options ...option) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	d := &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"restamp.io/enabled": "true"}},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					TerminationGracePeriodSeconds: new(int64(1)),
					AutomountServiceAccountToken:  new(false),
					Containers: []corev1.Container{{
						Name:  "app",
						Image: guest.BusyBoxImage,
						// Doubling each dollar sign keeps the kubelet from expanding it.
						Args: []string{"sh", "-c", strings.ReplaceAll(appScript, "$", "$$")},
						ReadinessProbe: &corev1.Probe{
							ProbeHandler:   corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(appPort)}},
							PeriodSeconds:  2,
							TimeoutSeconds: 10,
						},
					}},
				},
			},
		},
	}
	for _, edit := range options {
		edit(d)
	}
	return d
}

func (a *app) String() string { return "deployment/" + a.manifest.Name }

func (a *app) selectOwn() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: "app=" + a.manifest.Name}
}

// pods has those that are not being deleted.
func (a *app) pods() (pods []corev1.Pod) {
	a.t.Helper()
	list, err := suite.Client.CoreV1().Pods(a.name).List(a.t.Context(), a.selectOwn())
	must(a.t, err)
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// ask returns what the app in the pod was started with.
func ask(ctx context.Context, pod corev1.Pod) (values, error) {
	reply, err := suite.Client.CoreV1().Pods(pod.Namespace).ProxyGet("http", pod.Name, fmt.Sprint(appPort), "config", nil).DoRaw(ctx)
	has := values{}
	for line := range strings.Lines(string(reply)) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		has[name] = value
	}
	return has, err
}

// wantCurrent waits until restamp calls the app current. Its one pod must have these values by then.
func (a *app) wantCurrent(want values) corev1.Pod {
	a.t.Helper()
	_, err := a.restamp("wait", a.String(), "--timeout", patience.String())
	must(a.t, err)
	return a.wantOnePod(want)
}

// wantRolledOut is the same by Kubernetes' word alone.
func (a *app) wantRolledOut(want values) corev1.Pod {
	a.t.Helper()
	a.kubectl("rollout", "status", a.String(), "--timeout", patience.String())
	return a.wantOnePod(want)
}

func (a *app) wantOnePod(want values) corev1.Pod {
	a.t.Helper()
	pods := a.pods()
	if len(pods) != 1 {
		a.t.Fatalf("%v has %d pods, want one", a, len(pods))
	}
	a.wantValues(pods[0], want)
	return pods[0]
}

func (a *app) wantValues(pod corev1.Pod, want values) {
	a.t.Helper()
	var got values
	a.eventually(func(ctx context.Context) (err error) {
		got, err = ask(ctx, pod)
		return err
	})
	if !maps.Equal(got, want) {
		a.t.Fatalf("the app in %s has %v, want %v", pod.Name, got, want)
	}
}

// wantRevisions counts the ReplicaSets, of which each rollout makes one.
func (a *app) wantRevisions(want int) {
	a.t.Helper()
	sets, err := suite.Client.AppsV1().ReplicaSets(a.name).List(a.t.Context(), a.selectOwn())
	must(a.t, err)
	if got := len(sets.Items); got != want {
		a.t.Errorf("%v has %d revisions, want %d", a, got, want)
	}
}

// awaitState waits until status lists the app in that state.
func (a *app) awaitState(state string) {
	a.t.Helper()
	a.eventually(func(ctx context.Context) error {
		out, err := suite.checkout.run(ctx, "status", a.String(), "--namespace", a.name, "--output", "json")
		if err == nil && !strings.Contains(out, fmt.Sprintf(`"state": %q`, state)) {
			return fmt.Errorf("want the state %s in %s", state, out)
		}
		return err
	})
}

// awaitContainer returns a pod whose container is as described.
func (a *app) awaitContainer(description string, is func(corev1.ContainerStatus) bool) (found corev1.Pod) {
	a.t.Helper()
	a.eventually(func(context.Context) error {
		for _, found = range a.pods() {
			if statuses := found.Status.ContainerStatuses; len(statuses) > 0 && is(statuses[0]) {
				return nil
			}
		}
		return fmt.Errorf("no container of %v is %s", a, description)
	})
	return found
}

// crash ends the app's container, and returns once the kubelet has started another in the same pod.
func (a *app) crash(pod corev1.Pod) {
	a.t.Helper()
	// The command may end with the container, so its status says nothing.
	_ = suite.Kubectl(a.t.Context(), "exec", pod.Name, "--namespace", a.name, "--", "/busybox", "sh", "-c", "kill $(cat /pid)").Run()
	a.awaitContainer("ready again", func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 && c.Ready })
}

// wantSameContainer asserts that the pod has been neither replaced nor restarted.
func wantSameContainer(t *testing.T, before, after corev1.Pod) {
	t.Helper()
	if was, is := before.Status.ContainerStatuses[0].ContainerID, after.Status.ContainerStatuses[0].ContainerID; was != is {
		t.Errorf("the container %s of %s has given way to %s of %s", was, before.Name, is, after.Name)
	}
}
