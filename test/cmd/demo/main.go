// Command demo shows restamp at work on a local cluster, with real kubectl
// commands. It checks all that it claims, and fails if any of it is untrue.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/restamp/restamp/test/cmd/internal/sandbox"
	"github.com/restamp/restamp/test/toolbox"
)

func main() {
	if err := sandbox.Run(context.Background(), []string{"pinning.enabled=true"}, perform); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
	fmt.Println("All of it held. To try your own manifests: make playground")
}

func perform(ctx context.Context, s sandbox.Sandbox) error {
	root, err := toolbox.Root()
	if err != nil {
		return err
	}
	if err := os.Symlink(s.Binary, filepath.Join(s.Cluster.Dir, "kubectl-restamp")); err != nil {
		return err
	}
	for _, next := range script() {
		if err := next(ctx, stage{Sandbox: s, dir: root}); err != nil {
			return err
		}
	}
	return nil
}

func script() []step {
	return []step{
		say("1. Two apps are running: api reads the Secret db, and web the ConfigMap theme."),
		kubectl("create", "secret", "generic", "db", "--from-literal=PASSWORD=first"),
		kubectl("create", "configmap", "theme", "--from-literal=COLOR=blue"),
		kubectl("label", "secret/db", "configmap/theme", "restamp.io/watch=true"),
		kubectl("apply", "-f", "test/cmd/demo/apps.yaml"),
		kubectl("rollout", "status", "deployment/api", "deployment/web"),

		say("2. Opt them in. That restarts nothing."),
		kubectl("label", "deployment/api", "deployment/web", "restamp.io/enabled=true"),
		kubectl("get", "pods"),
		expectRollouts(rollouts{"api": 0, "web": 0}),

		say("3. Change the Secret. Once it has settled, api rolls and web does not."),
		kubectl("patch", "secret/db", "-p", `{"stringData":{"PASSWORD":"second"}}`),
		kubectl("restamp", "wait", "secret/db"),
		kubectl("get", "pods"),
		expectRollouts(rollouts{"api": 1, "web": 0}),

		say("4. Edit a label on the Secret. That rolls nothing, though a later change to web's config does."),
		kubectl("label", "secret/db", "team=payments"),
		kubectl("patch", "configmap/theme", "-p", `{"data":{"COLOR":"green"}}`),
		kubectl("restamp", "wait", "deployment/web"),
		kubectl("get", "pods"),
		expectRollouts(rollouts{"api": 1, "web": 1}),

		say("5. The history says why each one rolled."),
		expectHistory("api", "restamp: secret/db changed"),
		expectHistory("web", "restamp: configmap/theme changed"),

		say("6. Hold api, and change its Secret again. The rollout waits, and status says why."),
		kubectl("annotate", "deployment/api", "restamp.io/hold=true"),
		kubectl("patch", "secret/db", "-p", `{"stringData":{"PASSWORD":"third"}}`),
		expectStatus("deployment/api waiting", "held; secret/db changed", "deployment/web current"),
		expectRollouts(rollouts{"api": 1, "web": 1}),

		say("7. Undo web's rollout. Its first revision returns, and restamp does not roll it forward."),
		kubectl("rollout", "undo", "deployment/web"),
		kubectl("rollout", "status", "deployment/web"),
		expectStatus("deployment/web rolled-back"),
		expectRollouts(rollouts{"api": 1, "web": 1}),

		say("8. Restore its config. That rolls it once."),
		kubectl("patch", "configmap/theme", "-p", `{"data":{"COLOR":"blue"}}`),
		kubectl("restamp", "wait", "deployment/web"),
		expectRollouts(rollouts{"api": 1, "web": 2}),

		say("9. Pin web's config to its revisions. That takes effect at the next rollout."),
		kubectl("annotate", "deployment/web", "restamp.io/pin=true"),
		kubectl("patch", "configmap/theme", "-p", `{"data":{"COLOR":"teal"}}`),
		kubectl("restamp", "wait", "deployment/web"),

		say("10. Roll out a bad value, and undo it. Now even a new pod has the old value."),
		kubectl("patch", "configmap/theme", "-p", `{"data":{"COLOR":"invisible"}}`),
		kubectl("restamp", "wait", "deployment/web"),
		kubectl("rollout", "undo", "deployment/web"),
		kubectl("rollout", "status", "deployment/web"),
		kubectl("delete", "pods", "--selector", "app=web"),
		kubectl("rollout", "status", "deployment/web"),
		expectColor("teal"),
		kubectl("restamp", "history", "deployment/web"),
		kubectl("restamp", "diff", "deployment/web"),

		say("11. Lift api's hold, and start a pod that reads the same Secret and never opts in."),
		kubectl("annotate", "deployment/api", "restamp.io/hold-"),
		kubectl("restamp", "wait", "secret/db"),
		kubectl("apply", "-f", "test/cmd/demo/report.yaml"),
		kubectl("wait", "--for=condition=Ready", "pod/report"),
		nextSecond(),

		say("12. The password leaks, so rotate it. api rolls, and audit finds the pod that still has the old one."),
		kubectl("patch", "secret/db", "-p", `{"stringData":{"PASSWORD":"fourth"}}`),
		kubectl("restamp", "wait", "secret/db"),
		expectAuditToFail("secret/db", "pod/report: stale", "1 fresh"),

		say("13. Delete that pod. Now audit proves that no container has the old password."),
		kubectl("delete", "pod/report"),
		kubectl("restamp", "audit", "secret/db", "--wait"),
	}
}
