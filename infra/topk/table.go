package topk

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/topk/topk/shared/deploy"
)

// The calls of the store's adapter. Each set includes the one before, since a conditional writer must read.
var (
	readTable  = []string{"dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"}
	putTable   = append([]string{"dynamodb:PutItem"}, readTable...)
	writeTable = append([]string{"dynamodb:DeleteItem"}, putTable...)
)

func (s *Service) addTable() {
	if name := s.settings.AWS.Adopt.Table; name != "" {
		s.Table = awsdynamodb.Table_FromTableName(s.Construct, jsii.String("AdoptedTable"), &name)
	} else {
		s.Table = s.newOwnTable()
	}
	s.output(deploy.OutputTable, "The DynamoDB table of counts and keys", s.Table.TableName())
}

// newOwnTable leaves encryption at DynamoDB's default, which is always on and costs no KMS calls.
func (s *Service) newOwnTable() awsdynamodb.Table {
	return awsdynamodb.NewTable(s.Construct, jsii.String("Table"), &awsdynamodb.TableProps{
		PartitionKey:                     &awsdynamodb.Attribute{Name: jsii.String(deploy.TablePartitionKey), Type: awsdynamodb.AttributeType_STRING},
		SortKey:                          &awsdynamodb.Attribute{Name: jsii.String(deploy.TableSortKey), Type: awsdynamodb.AttributeType_STRING},
		TimeToLiveAttribute:              jsii.String(deploy.TableTimeToLive),
		BillingMode:                      awsdynamodb.BillingMode_PAY_PER_REQUEST,
		PointInTimeRecoverySpecification: &awsdynamodb.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: jsii.Bool(true)},
		RemovalPolicy:                    s.removalPolicy(),
	})
}

// keyPartitions hold the API keys. Only an operator writes them, with their own credentials.
var keyPartitions = []string{"access/keys", "access/closed"}

// allowTable never lets a function make or remove a key, so that a vulnerability in one cannot leave lasting access behind.
func (s *Service) allowTable(who awsiam.IGrantable, actions ...string) {
	allow(who, actions, s.Table.TableArn())
	who.GrantPrincipal().AddToPrincipalPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Effect:     awsiam.Effect_DENY,
		Actions:    jsii.Strings("dynamodb:PutItem", "dynamodb:DeleteItem"),
		Resources:  &[]*string{s.Table.TableArn()},
		Conditions: &map[string]any{"ForAnyValue:StringEquals": map[string]any{"dynamodb:LeadingKeys": keyPartitions}},
	}))
}

// firingsPartition holds the log of alerts that have fired.
const firingsPartition = "alerts"

// allowPartition confines actions to one partition. They must be ones that name a partition key, so not Scan.
func (s *Service) allowPartition(who awsiam.IGrantable, partition string, actions ...string) {
	who.GrantPrincipal().AddToPrincipalPolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions:    jsii.Strings(actions...),
		Resources:  &[]*string{s.Table.TableArn()},
		Conditions: &map[string]any{"ForAllValues:StringEquals": map[string]any{"dynamodb:LeadingKeys": []string{partition}}},
	}))
}
