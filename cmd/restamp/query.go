package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/kubeconfig"
)

// queryTimeout outlasts the API server's longest wait for a webhook.
const queryTimeout = 40 * time.Second

type outputFormat string

const (
	textOutput outputFormat = "text"
	jsonOutput outputFormat = "json"
)

// A query is the flags that the commands for people share with kubectl.
type query struct {
	kubeconfig    kubeconfig.Flags
	namespace     string
	allNamespaces bool
	output        outputFormat
}

func (q *query) addTo(cmd *cobra.Command) {
	f := cmd.Flags()
	q.kubeconfig.AddTo(f)
	f.StringVarP(&q.namespace, "namespace", "n", "", "the `name` of the namespace to look at")
	f.VarP(choiceValue(&q.output, "format", textOutput, jsonOutput), "output", "o", "text or json")
}

func (q *query) addAllNamespacesTo(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&q.allNamespaces, "all-namespaces", "A", false, "look at every namespace")
}

// narrowedTo is the namespace, or all of them under -A.
func (q *query) narrowedTo(namespace string) string {
	if q.allNamespaces {
		return ""
	}
	return namespace
}

// inspector connects as kubectl would.
func (q *query) inspector(ctx context.Context) (*inspect.Inspector, error) {
	config, home, err := q.kubeconfig.Load("kubectl-restamp/" + buildVersion())
	if err != nil {
		return nil, err
	}
	config.Timeout = cmp.Or(config.Timeout, queryTimeout)
	if home = cmp.Or(q.namespace, home); len(validation.IsDNS1123Label(home)) > 0 {
		return nil, fmt.Errorf("%q is not the name of a namespace", home)
	}
	return inspect.New(ctx, config, home, settingsOf)
}

func (q *query) print(cmd *cobra.Command, report inspect.Report) error {
	if q.output == jsonOutput {
		return inspect.WriteJSON(cmd.OutOrStdout(), report)
	}
	return inspect.WriteText(cmd.OutOrStdout(), report)
}

// settingsOf reads an installation's arguments with the flags of restamp run. It may be of a later version, with more.
func settingsOf(args []string) (inspect.Settings, error) {
	var o options
	run := &cobra.Command{FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}}
	o.addTo(run)
	err := run.ParseFlags(args)
	return inspect.Settings{
		OwnNamespace:   o.ownNamespace,
		Instance:       o.instance,
		Modes:          o.modes,
		CustomKinds:    o.customKinds,
		ConfigSelector: o.configSelector,
		Scope:          o.scope,
		MinInterval:    o.minInterval,
		DryRun:         o.dryRun,
		LeaderElect:    o.leaderElect,
		CertDir:        o.certDir,
	}, err
}

// examples spells command lines under the name that the program was called by.
func examples(program string, lines ...string) string {
	return "  " + program + " " + strings.Join(lines, "\n  "+program+" ")
}
