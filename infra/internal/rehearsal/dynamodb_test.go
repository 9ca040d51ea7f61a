//go:build integration

package rehearsal

import (
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/klauspost/compress/zstd"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/topk/topk/shared/deploy"
)

func (c *cloud) startDynamoDB() {
	c.services["dynamodb"] = service{handler: emulator(c.t, "dynamodb"), needs: tableNeeds}
	client := dynamodb.NewFromConfig(c.operator())
	for _, r := range c.stack.OfType("AWS::DynamoDB::Table") {
		// The resource's properties have the names and shapes of the call's.
		input := dynamodb.CreateTableInput{TableName: &r.ID}
		check(c.t, json.Unmarshal([]byte(r.Properties.String()), &input))
		must(client.CreateTable(c.t.Context(), &input))
		check(c.t, dynamodb.NewTableExistsWaiter(client).Wait(c.t.Context(), &dynamodb.DescribeTableInput{TableName: &r.ID}, time.Minute,
			func(o *dynamodb.TableExistsWaiterOptions) {
				o.MinDelay, o.MaxDelay = 10*time.Millisecond, 100*time.Millisecond
			}))
	}
}

func tableNeeds(r *http.Request, body []byte) (needs []permission) {
	var call struct {
		TableName    string
		RequestItems map[string]json.RawMessage
	}
	if json.Unmarshal(body, &call) != nil {
		return nil
	}
	if call.TableName != "" {
		call.RequestItems = map[string]json.RawMessage{call.TableName: nil}
	}
	for table := range call.RequestItems {
		needs = append(needs, permission{"dynamodb:" + operation(r), arn("dynamodb", "table/"+lastPart(table))})
	}
	return needs
}

// leadingKeys is the partition key of a call to the table that names one item or queries one partition, as IAM's conditions see it.
func leadingKeys(service string, body []byte) []string {
	if service != "dynamodb" {
		return nil
	}
	call, key := parse(body), "."+deploy.TablePartitionKey+".S"
	if condition, ok := strings.CutPrefix(call.Get("KeyConditionExpression").String(), deploy.TablePartitionKey+" = "); ok {
		placeholder, _, _ := strings.Cut(condition, " ")
		return call.Get("ExpressionAttributeValues." + placeholder + ".S").Strings()
	}
	return append(call.Get("Item"+key).Strings(), call.Get("Key"+key).Strings()...)
}

// editJSON changes a framed JSON value in the table, as docs/reference/formats.md describes it.
func (c *cloud) editJSON(partition, sort string, edit func(map[string]any)) {
	client, table := dynamodb.NewFromConfig(c.operator()), &c.stack.Find("AWS::DynamoDB::Table", "").ID
	key := map[string]types.AttributeValue{
		deploy.TablePartitionKey: &types.AttributeValueMemberS{Value: partition}, deploy.TableSortKey: &types.AttributeValueMemberS{Value: sort},
	}
	item := must(client.GetItem(c.t.Context(), &dynamodb.GetItemInput{TableName: table, Key: key})).Item
	frame := item["v"].(*types.AttributeValueMemberB)
	body := frame.Value[3 : len(frame.Value)-4]
	if frame.Value[2] == 1 {
		body = must(must(zstd.NewReader(nil)).DecodeAll(body, nil))
	}
	value := parse(body).Raw.(map[string]any)
	edit(value)
	edited := append([]byte{frame.Value[0], frame.Value[1], 0}, must(json.Marshal(value))...)
	frame.Value = binary.LittleEndian.AppendUint32(edited, crc32.Checksum(edited, crc32.MakeTable(crc32.Castagnoli)))
	must(client.PutItem(c.t.Context(), &dynamodb.PutItemInput{TableName: table, Item: item}))
}
