<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="krepro nightly {{date}}" tests="{{tests}}" failures="{{failures}}" errors="{{errors}}" skipped="{{skipped}}">
{{#cases}}<testcase classname="krepro.{{group}}" name="{{name}}">{{#tag}}<{{tag}} message="{{message}}"/>{{/tag}}</testcase>
{{/cases}}</testsuite>
</testsuites>
