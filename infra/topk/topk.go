// Package topk is the CDK construct that runs the whole service on AWS.
package topk

import (
	"errors"
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskinesis"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
	"github.com/topk/topk/shared/settings"
)

// Props configure a Service. Only Settings is required.
type Props struct {
	// Settings come from settings.Load, Parse or Default.
	Settings settings.Settings
	// Vpc holds the cache and the functions that use it. Nil makes a VPC with isolated subnets and no NAT.
	Vpc awsec2.IVpc
	// Subnets of Vpc, in at least two zones and with a route to DynamoDB. Nil takes its private ones.
	Subnets *awsec2.SubnetSelection
	// Binaries is a folder with an executable for each folder of functions/, under the same name and from the same release.
	// The alerts executable is needed only if the settings have alerts.
	// Empty builds them from this module's source, which needs the go command.
	Binaries string
}

// Service is one deployment. A stack holds at most one, because the command line finds it by the stack's outputs.
type Service struct {
	constructs.Construct
	// URL is where the API is served, with no trailing slash.
	URL *string
	// CDNURL serves the same API through CloudFront. It is nil unless aws.cdn is set.
	CDNURL *string
	// Table holds the counts, the keys' hashes, the labels and the blocklists.
	Table awsdynamodb.ITable
	// Stream carries the accepted events. Others may read it, but only the service should write to it.
	Stream awskinesis.IStream
	// AlarmTopic is notified of every alarm, and of each alert that has no webhook.
	AlarmTopic awssns.ITopic

	settings settings.Settings
	// zips is the folder of the packed functions.
	zips string
	// recordReaders must be able to read a format before any function writes it to the stream.
	recordReaders []constructs.IConstruct
	alarms        []interfacesawscloudwatch.IAlarmRef
}

// New adds the service to a stack. It looks nothing up in the account and reserves no concurrency.
func New(scope constructs.Construct, id string, props Props) (*Service, error) {
	if err := check(scope, props); err != nil {
		return nil, err
	}
	s := &Service{settings: props.Settings}
	// This makes the Service itself a construct, which callers can pass to Tags_Of and the like.
	constructs.NewConstruct_Override(s, scope, &id)
	if err := s.packFunctions(props.Binaries); err != nil {
		return nil, err
	}
	network, err := s.newNetwork(props)
	if err != nil {
		return nil, err
	}
	s.addAlarmTopic()
	s.addTable()
	s.addStream()
	cache := s.newCache(network)
	api := s.newAPI(cache)
	s.addCDN(api)
	consumer := s.newConsumer()
	tick := s.newTick()
	aggregators := s.addAggregators(cache, tick, api.reader)
	// In an upgrade, the aggregators and the reader must know the formats that the consumer writes to the logs.
	for _, aggregator := range aggregators {
		after(consumer, aggregator)
	}
	s.addAlerts(tick)
	s.addAlarms(api)
	s.addArchive()
	s.recordReaders = append(s.recordReaders, consumer)
	after(api.ingest, s.recordReaders...)
	s.addDashboard(api, consumer, aggregators)
	s.outputAdopted()
	return s, nil
}

func check(scope constructs.Construct, props Props) error {
	if err := props.Settings.Validate(); err != nil {
		return fmt.Errorf("invalid Props.Settings (start from settings.Load or settings.Default):\n%w", err)
	}
	if props.Vpc == nil && props.Subnets != nil {
		return errors.New("there are Props.Subnets but no Props.Vpc; give the VPC that they belong to")
	}
	if props.Vpc != nil && !props.Settings.AWS.Zones.IsZero() {
		return errors.New("aws.zones is for the stack's own VPC; remove it, and choose the zones of Props.Vpc with Props.Subnets")
	}
	if awscdk.Stack_Of(scope).Node().TryFindChild(jsii.String(deploy.OutputURL)) != nil {
		return errors.New("this stack already holds a topk service; add a board to that one, or put the second in another stack under another name")
	}
	return nil
}

func (s *Service) stack() awscdk.Stack { return awscdk.Stack_Of(s.Construct) }

// output goes on the stack itself, so that its key does not depend on where the construct is.
func (s *Service) output(key, description string, value *string) {
	awscdk.NewCfnOutput(s.stack(), &key, &awscdk.CfnOutputProps{Value: value, Description: &description})
}

// outputAdopted tells topk doctor what the stack does not configure.
func (s *Service) outputAdopted() {
	const description = "The data that the stack uses but does not manage"
	switch adopt := s.settings.AWS.Adopt; {
	case adopt.Bucket != "":
		s.output(deploy.OutputAdopted, description, jsii.String("table and bucket"))
	case adopt.Table != "":
		s.output(deploy.OutputAdopted, description, jsii.String("table"))
	}
}

// removalPolicy is for resources that hold users' data. A first deploy that rolls back leaves nothing behind.
func (s *Service) removalPolicy() awscdk.RemovalPolicy {
	if s.settings.AWS.OnDestroy == "delete" {
		return awscdk.RemovalPolicy_DESTROY
	}
	return awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE
}

// after makes CloudFormation create and update a resource only once it has done so with the others.
func after(resource constructs.IConstruct, others ...constructs.IConstruct) {
	for _, other := range others {
		resourceOf(resource).Node().AddDependency(other)
	}
}

// resourceOf leaves out what else lies under a construct, such as a function's permissions.
func resourceOf(construct constructs.IConstruct) constructs.IConstruct {
	if child := construct.Node().DefaultChild(); child != nil {
		return child
	}
	return construct
}

// suppress tells cdk-nag why one resource breaks one rule. It writes the metadata that cdk-nag reads,
// so that users of the construct need not depend on that library.
func suppress(resource constructs.IConstruct, rule, reason string) {
	var cfn awscdk.CfnResource
	jsii.UnsafeCast(resourceOf(resource), &cfn)
	var rules []any
	if earlier, ok := cfn.GetMetadata(jsii.String("cdk_nag")).(map[string]any); ok {
		rules, _ = earlier["rules_to_suppress"].([]any)
	}
	rules = append(rules, map[string]any{"id": rule, "reason": reason})
	cfn.AddMetadata(jsii.String("cdk_nag"), map[string]any{"rules_to_suppress": rules})
}

// suppressWildcards tells cdk-nag why a role's policy has wildcards.
func suppressWildcards(role constructs.IConstruct, reason string) {
	suppress(role.Node().FindChild(jsii.String("DefaultPolicy")), "AwsSolutions-IAM5", reason)
}
