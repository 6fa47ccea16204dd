<ComputeSanitizerOutput>
<record><kind>Api</kind><what><api>cuda.*</api><result>999</result></what>
<hostStack><frame><func>cudaFree</func></frame><frame><func>(?:f|g)\d*</func><path>a.cu</path>
<line>12</line><module>.*app</module></frame></hostStack></record>
<record><kind>Analysis</kind><what><text>Race condition</text><source><direction>Read</direction>
<where><func>f</func></where></source><destination/></what></record>
</ComputeSanitizerOutput>
