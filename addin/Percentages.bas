Attribute VB_Name = "Percentages"
' Tells Python, in one call, which cells show 0.05 as 5%.
Option Explicit

' A line for each block: its row, column, height and width.
Public Function PercentBlocks(ByVal bookName As String, ByVal sheetName As String) As String
    PercentBlocks = BlocksIn(Workbooks(bookName).Worksheets(sheetName).UsedRange)
End Function

' A range of mixed formats has Null for its format, so halving it finds the few that differ.
Private Function BlocksIn(ByVal area As Range) As String
    Dim shown As Variant, down As Long, across As Long
    shown = area.NumberFormat
    down = area.Rows.Count
    across = area.Columns.Count
    If Not IsNull(shown) Then
        ' A quoted or escaped sign is only a label.
        If InStr(Replace(Replace(shown, "\%", ""), "%""", ""), "%") > 0 Then
            BlocksIn = area.Row & " " & area.Column & " " & down & " " & across & vbLf
        End If
    ElseIf across > 1 Then
        BlocksIn = BlocksIn(area.Resize(down, across \ 2)) & BlocksIn(area.Cells(1, across \ 2 + 1).Resize(down, across - across \ 2))
    ElseIf down > 1 Then
        BlocksIn = BlocksIn(area.Resize(down \ 2, 1)) & BlocksIn(area.Cells(down \ 2 + 1, 1).Resize(down - down \ 2, 1))
    End If
End Function
