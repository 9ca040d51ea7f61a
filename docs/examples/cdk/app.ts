// Deploys the template and zips that `make dist` wrote, beside a resource of your own.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { App, Stack, type StackProps } from "aws-cdk-lib";
import { CfnFunction } from "aws-cdk-lib/aws-lambda";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import { StringParameter } from "aws-cdk-lib/aws-ssm";
import { CfnInclude } from "aws-cdk-lib/cloudformation-include";
import type { Construct } from "constructs";

class TopkStack extends Stack {
  /** The API's URL, with no trailing slash. */
  readonly url: string;

  constructor(scope: Construct, id: string, props: StackProps & { dist: string }) {
    super(scope, id, props);
    const templateFile = resolve(props.dist, "template.json");
    const declared: Record<string, { Default?: unknown }> = JSON.parse(readFileSync(templateFile, "utf8")).Parameters;
    // cdk deploy keeps a parameter's previous value, so inline the defaults, or a new aws.shards would have no effect.
    const parameters = Object.fromEntries(Object.entries(declared).map(([name, { Default }]) => [name, Default ?? ""]));
    const topk = new CfnInclude(this, "Topk", { templateFile, parameters });

    // As assets, the zips go to the bootstrap bucket, and the old ones stay there for a rollback.
    for (const fn of topk.node.findAll().filter(CfnFunction.isCfnFunction)) {
      const [, [, file]] = this.resolve(fn.code).s3Key["Fn::Join"]; // The key is CodePrefix and a file name.
      const zip = new Asset(fn, "Code", { path: resolve(props.dist, "functions", file) });
      fn.code = { s3Bucket: zip.s3BucketName, s3Key: zip.s3ObjectKey };
    }
    this.url = topk.getOutput("TopkUrl").value;
  }
}

const app = new App();
const name: string = app.node.getContext("name");
const topk = new TopkStack(app, name, { dist: app.node.getContext("dist") });

// Your own resources go here. This one tells your services where the API is.
new StringParameter(topk, "ApiUrl", { parameterName: `/${name}/url`, stringValue: topk.url });
