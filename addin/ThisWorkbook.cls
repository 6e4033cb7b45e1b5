Option Explicit

Private WithEvents host As Application

Private Sub Workbook_Open()
    ' Mac is 1 and not True, so Not Mac would be true there as well.
    #If Mac Then
    #Else
        Set host = Application
        DescribeFunctionsOnce
    #End If
End Sub

Private Sub host_WorkbookActivate(ByVal Wb As Workbook)
    DescribeFunctionsOnce
End Sub
