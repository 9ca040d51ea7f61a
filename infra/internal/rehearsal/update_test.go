//go:build integration

package rehearsal

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	diff "github.com/google/go-cmp/cmp"

	"github.com/topk/topk/infra/internal/template"
)

// update plays CloudFormation's update of the stack, one resource at a time, and calls changed after each that differs.
// Of the orders that the template allows, it takes one in which the resource with the id first changes soonest.
func (c *cloud) update(to deployable, first string, changed func(*template.Resource)) {
	before := c.assembly.Resources
	c.deployable = to
	next := must(to.assembly.Resolve(c.names))
	done := map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		if done[id] {
			return
		}
		done[id] = true
		for _, dependency := range dependencies(to.assembly.Template, id) {
			visit(dependency)
		}
		// Every function's code differs, though its placeholder does not.
		r := next.Resources[id]
		if old := before[id]; old == nil || r.Type == "AWS::Lambda::Function" || old.Properties.String() != to.assembly.Resources[id].Properties.String() {
			c.apply(r)
			changed(r)
		}
	}
	for _, id := range append([]string{first}, slices.Sorted(maps.Keys(next.Resources))...) {
		visit(id)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stack = next
}

var reference = regexp.MustCompile(`"Ref":"(\w+)"|"Fn::GetAtt":\["(\w+)"`)

func dependencies(stack *template.Template, id string) []string {
	r := stack.Resources[id]
	ids := r.DependsOn.Strings()
	for _, match := range reference.FindAllStringSubmatch(r.Properties.String(), -1) {
		ids = append(ids, match[1]+match[2])
	}
	return slices.DeleteFunc(ids, func(id string) bool { return stack.Resources[id] == nil })
}

func (c *cloud) apply(r *template.Resource) {
	c.mu.Lock()
	c.stack.Resources[r.ID] = r
	c.mu.Unlock()
	switch r.Type {
	case "AWS::Lambda::Function":
		c.addFunction(r)
	case "AWS::Lambda::EventSourceMapping":
		if source := lastPart(r.Get("EventSourceArn").String()); c.stack.Resources[source].Type == "AWS::SQS::Queue" {
			c.addQueue(source)
		}
	}
}

// createOnly has, for the types that hold data or an address, the properties whose change replaces the resource.
// An empty list stands for all of them, so that any change gets looked up in CloudFormation's reference.
var createOnly = map[string][]string{
	"AWS::DynamoDB::Table":                 {},
	"AWS::Kinesis::Stream":                 {},
	"AWS::S3::Bucket":                      {},
	"AWS::ElastiCache::ServerlessCache":    {},
	"AWS::ApiGatewayV2::Api":               {},
	"AWS::Glue::Database":                  {},
	"AWS::Glue::Table":                     {"CatalogId", "DatabaseName", "TableInput.Name"},
	"AWS::KinesisFirehose::DeliveryStream": {"DeliveryStreamName", "DeliveryStreamType", "KinesisStreamSourceConfiguration"},
}

func wantNothingReplaced(t *testing.T, before, after *template.Template) {
	for kind, properties := range createOnly {
		if len(before.OfType(kind)) == 0 {
			t.Errorf("the release has no %s", kind)
		}
		for _, old := range before.OfType(kind) {
			kept := after.Resources[old.ID]
			if kept == nil {
				t.Errorf("%s is gone", old.ID)
				continue
			}
			differs := func(path string) bool { return old.Get(path).String() != kept.Get(path).String() }
			if slices.ContainsFunc(properties, differs) || len(properties) == 0 && old.Properties.String() != kept.Properties.String() {
				t.Errorf("%s may be replaced:\n%s", old.ID, diff.Diff(old.Properties.Raw, kept.Properties.Raw))
			}
		}
	}
}
