terraform {
  backend "s3" {
    use_lockfile   = true
    use_path_style = true
  }
}

variable "env" {
  type = string
}

variable "database" {
  type = string
}

resource "aws_ssm_parameter" "database" {
  name           = "/${var.env}/database"
  type           = "String"
  insecure_value = var.database
}

output "database" {
  value = aws_ssm_parameter.database.insecure_value
}
