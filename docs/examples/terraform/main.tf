# Uploads the template and zips that `make dist` wrote, and creates the stack from them.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }
  }
}

variable "dist" {
  description = "The folder that make dist wrote"
  type        = string
  default     = "../../../dist"
}

variable "name" {
  description = "The stack's name. Use the name in your settings"
  type        = string
  default     = "topk"
}

locals {
  template = "${var.dist}/template.json"
  # The template names each zip by its hash, so new code or settings give a new prefix.
  prefix = "${filesha256(local.template)}/"
  files = merge(
    { "${local.prefix}template.json" = local.template },
    { for zip in fileset("${var.dist}/functions", "*.zip") : "${local.prefix}${zip}" => "${var.dist}/functions/${zip}" },
  )
}

resource "aws_s3_bucket" "code" {
  bucket_prefix = "topk-code-"
}

resource "aws_s3_object" "release" {
  for_each = local.files
  bucket   = aws_s3_bucket.code.id
  key      = each.key
  source   = each.value

  # A rollback needs the old zips, so they are deleted only after the stack has updated.
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_cloudformation_stack" "topk" {
  name = var.name
  # The template is over template_body's limit of 51,200 bytes.
  template_url = "https://${aws_s3_bucket.code.bucket_regional_domain_name}/${local.prefix}template.json"
  capabilities = ["CAPABILITY_IAM"]

  # The provider refreshes parameters but not template_url, so CodePrefix makes it retry an update that rolled back.
  parameters = {
    CodeBucket = aws_s3_bucket.code.id
    CodePrefix = local.prefix
  }

  # Lambda is slow to release its network interfaces.
  timeouts {
    create = "60m"
    update = "60m"
    delete = "60m"
  }

  depends_on = [aws_s3_object.release]
}

# Your own resources go here. This one tells your services where the API is.
resource "aws_ssm_parameter" "url" {
  name  = "/${var.name}/url"
  type  = "String"
  value = aws_cloudformation_stack.topk.outputs["TopkUrl"]
}

output "url" {
  description = "The API and its dashboard"
  value       = aws_cloudformation_stack.topk.outputs["TopkUrl"]
}
